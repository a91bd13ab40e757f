package perform

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/runlog"
	"chassis/domain/surface"
	"chassis/domain/surface/finding"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/runner/surface/clone"
	"chassis/runner/surface/migrate"
	"chassis/runner/surface/production"
	"chassis/runner/workspace"
)

// cloneOptions describes this node to a clone of the repository at root.
func (p *Performer) cloneOptions(root string, database config.Database, known *surface.Snapshot) (clone.Options, error) {
	box, err := p.Sandbox()
	return clone.Options{
		Sandbox: box, Hide: slices.Concat([]string{p.Home}, p.Hide, logins(p.Environ), repositorySecrets(root)),
		Production: known, ProductionURL: production.URL(p.setting(database.Production.Variable())), Command: database.Clone.Command,
	}, err
}

// plan sets the work's commit beside the baseline.
func (j *job) plan(ctx context.Context, claims []finding.Claim) (plan clone.Plan, err error) {
	plan.Claims = claims
	if plan.Baseline, err = j.source(ctx, j.State.Baseline); err != nil {
		return plan, err
	}
	folder := j.Def.Config.Database.Migrations
	if plan.Head, err = j.source(ctx, j.work.Commit); err != nil || plan.Head.Migrate == "" || folder == "" {
		return plan, err
	}
	repo, err := j.session.Repo(ctx, j.work.Commit, j.State.Baseline)
	if err != nil {
		return plan, err
	}
	changes, err := repo.Changes(ctx, j.State.Baseline, j.work.Commit, j.State.Baseline)
	plan.Changes = slices.DeleteFunc(changes, func(c domain.Change) bool { return !under(folder, c.Path) || !migrate.Resembles(c.Path) })
	return plan, err
}

// source is the repository at a commit. Set-up files come from the baseline, so that no worker can change them.
func (j *job) source(ctx context.Context, commit domain.Commit) (clone.Source, error) {
	database := j.Def.Config.Database
	source := clone.Source{Format: database.Format, Migrate: database.Clone.Migrate}
	if !database.Configured() {
		return source, domain.Refuse(domain.Invalid, "The repository's configuration names no migrations.").
			Then("Set database.migrations in %s, or skip this stage unless config.database.configured.", config.Path)
	}
	repo, err := j.session.Repo(ctx, commit, j.State.Baseline)
	if err != nil {
		return source, err
	}
	tree, err := committed(ctx, repo, commit, func(name string) bool {
		return source.Migrate == "" && under(database.Migrations, name) && migrate.MayRead(name)
	})
	source.Migrations = migrate.Place{FS: tree, Path: database.Migrations, Shown: database.Migrations}
	if err == nil && len(database.Clone.Setup) > 0 {
		tree, err = committed(ctx, repo, j.State.Baseline, func(name string) bool { return slices.Contains(database.Clone.Setup, name) })
	}
	for _, name := range database.Clone.Setup {
		source.Setup = append(source.Setup, migrate.Place{FS: tree, Path: name, Shown: name})
	}
	source.Project = sync.OnceValues(func() (clone.Project, error) { return j.project(ctx, commit) })
	return source, err
}

func under(folder, name string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }

// committed returns a commit's files, of which only the wanted ones have their content.
func committed(ctx context.Context, repo *workspace.Repo, commit domain.Commit, wanted func(name string) bool) (fs.FS, error) {
	files, err := repo.Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree := fstest.MapFS{}
	var read []workspace.File
	var total int64
	for _, file := range files {
		tree[file.Path] = &fstest.MapFile{}
		if !file.Regular() {
			// A link or a submodule leads nowhere here.
			tree[file.Path] = &fstest.MapFile{Mode: fs.ModeIrregular}
		} else if wanted(file.Path) {
			if read, total = append(read, file), total+file.Size; total > migrate.MaxTotal || file.Size > migrate.MaxFile {
				return nil, migrate.TooLarge(file.Path)
			}
		}
	}
	return tree, repo.ReadFiles(ctx, read, migrate.MaxFile, func(file workspace.File, content []byte) error {
		tree[file.Path].Data = content
		return nil
	})
}

// project leases a set-up checkout of a commit, for the repository's own commands.
func (j *job) project(ctx context.Context, commit domain.Commit) (clone.Project, error) {
	own, at := j.work, *j.work
	at.Commit, j.work = commit, &at
	defer func() { j.work = own }()
	s, err := j.prepareSite(ctx, true, io.Discard)
	if err != nil {
		return clone.Project{}, err
	}
	policy := s.policy
	policy.Write, policy.Hide = append(slices.Clone(policy.Write), s.lease.Dir), slices.Concat(policy.Hide, s.logins)
	return clone.Project{Dir: s.lease.Dir, Env: s.env, Policy: policy}, nil
}

// LocalClone describes a clone of the user's own folder, outside any run. Its commands can read the folder and not write it.
func (p *Performer) LocalClone(root string, c *config.Config) (clone.Options, clone.Source, error) {
	options, err := p.cloneOptions(root, c.Database, nil)
	source := clone.Source{Migrate: c.Database.Clone.Migrate}
	for _, name := range c.Database.Clone.Setup {
		source.Setup = append(source.Setup, migrate.Place{FS: os.DirFS(root), Path: name, Shown: name})
	}
	source.Project = func() (clone.Project, error) {
		project := clone.Project{
			Dir: root, Env: process.Environment(p.Environ, c.Env...),
			Policy: sandbox.Policy{Read: []string{root}, Hide: options.Hide, Network: c.Network},
		}
		if !options.Sandbox.Confined() {
			return project, nil
		}
		caches, err := p.Session(runlog.Start{Repository: root}).caches(c.Caches)
		if err == nil {
			project.Env, project.Policy.Write = append(project.Env, caches.env...), caches.folders
		}
		return project, err
	}
	return options, source, err
}
