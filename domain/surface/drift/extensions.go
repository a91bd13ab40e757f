package drift

import (
	"slices"

	"chassis/domain/surface"
)

// sameRelease reports whether an extension's script should have made the same members on both surfaces.
func (c *comparison) sameRelease(extension string) bool {
	return c.releases()[extension]
}

func (c *comparison) findReleases() map[string]bool {
	same := map[string]bool{}
	pair(c.clone.Objects, c.production.Objects, objectKey, func(a, b *surface.Object) {
		if a != nil && b != nil && a.Kind == surface.KindExtension {
			same[a.Name] = c.clone.Major() == c.production.Major() && slices.Equal(a.Attributes, b.Attributes)
		}
	})
	return same
}

// authority compares the owner and grants of a relation or a routine. An extension's
// member belongs to whoever installed it, and its grants are those of a built-in object.
func (c *comparison) authority(s subject, member bool, clone, production secured, consequence string) {
	if !member || c.matters(production.owner) {
		c.owner(s, s.sql, clone.owner, production.owner, consequence)
	}
	if !member {
		c.grants(s, clone, production)
	}
}
