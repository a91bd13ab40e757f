<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="0" failures="1" skipped="2" tests="4" time="0.044" timestamp="2026-12-25T16:02:21.784537"><testcase classname="test_b" name="test_sizes[a b]" time="0.001"><failure message="AssertionError: assert 'a b' == 'c'&#10;  - c&#10;  + a b">n = 'a b'

    @pytest.mark.parametrize("n", ["a b", "c"])
&gt;   def test_sizes(n): assert n == "c"
E   AssertionError: assert 'a b' == 'c'
E     - c
E     + a b

test_b.py:3: AssertionError</failure></testcase><testcase classname="test_b" name="test_sizes[c]" time="0.001" /><testcase classname="test_b" name="test_known" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_b" name="test_later" time="0.000"><skipped type="pytest.skip" message="later">/checkout/test_b.py:6: later</skipped></testcase></testsuite></testsuites>