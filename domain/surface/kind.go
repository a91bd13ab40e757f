package surface

// Kind is a sort of thing in a database.
type Kind string

// The kinds that belong to the cluster or the database as a whole.
const (
	KindDatabase         Kind = "database"
	KindRole             Kind = "role"
	KindMembership       Kind = "membership"
	KindSchema           Kind = "schema"
	KindDefaultPrivilege Kind = "default_privilege"
)

// The kinds of Relation.
const (
	KindTable            Kind = "table"
	KindView             Kind = "view"
	KindMaterializedView Kind = "materialized_view"
	KindForeignTable     Kind = "foreign_table"
	KindSequence         Kind = "sequence"
)

// The kinds of a relation's parts.
const (
	KindColumn     Kind = "column"
	KindConstraint Kind = "constraint"
	KindIndex      Kind = "index"
	KindTrigger    Kind = "trigger"
	KindRule       Kind = "rule"
	KindPolicy     Kind = "policy"
)

// The kinds of Routine.
const (
	KindFunction  Kind = "function"
	KindProcedure Kind = "procedure"
	KindAggregate Kind = "aggregate"
)

// The kinds of Object.
const (
	KindType               Kind = "type"
	KindDomain             Kind = "domain"
	KindExtension          Kind = "extension"
	KindEventTrigger       Kind = "event_trigger"
	KindPublication        Kind = "publication"
	KindSubscription       Kind = "subscription"
	KindLanguage           Kind = "language"
	KindForeignDataWrapper Kind = "foreign_data_wrapper"
	KindForeignServer      Kind = "foreign_server"
	KindUserMapping        Kind = "user_mapping"
	KindCollation          Kind = "collation"
	KindOperator           Kind = "operator"
	KindCast               Kind = "cast"
	KindStatistics         Kind = "statistics"
	KindTablespace         Kind = "tablespace"
	// KindParameter is a configuration parameter on which something was granted.
	KindParameter Kind = "parameter"
	// The built-in kinds are the server's or an extension's own. Their ACL holds
	// only what was granted since they were installed.
	KindBuiltInSchema   Kind = "built_in_schema"
	KindBuiltInRelation Kind = "built_in_relation"
	KindBuiltInRoutine  Kind = "built_in_routine"
)
