package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Types in order of size.
var (
	integerTypes = []string{"tinyint", "smallint", "mediumint", "int", "bigint"}
	textTypes    = []string{"tinytext", "text", "mediumtext", "longtext"}
	blobTypes    = []string{"tinyblob", "blob", "mediumblob", "longblob"}
)

// lobBytes is the capacity of each of textTypes and blobTypes.
var lobBytes = []int64{1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1}

const maxVarcharBytes = 1<<16 - 1

// synonyms has longer phrases ahead of those that they start with.
var synonyms = []struct {
	name    string
	phrases []string
}{
	{"tinyint", []string{"BOOL", "BOOLEAN", "INT1"}},
	{"smallint", []string{"INT2"}},
	{"mediumint", []string{"INT3", "MIDDLEINT"}},
	{"int", []string{"INT4", "INTEGER"}},
	{"bigint", []string{"INT8"}},
	{"decimal", []string{"DEC", "NUMERIC", "FIXED"}},
	{"float", []string{"FLOAT4"}},
	{"double", []string{"FLOAT8", "DOUBLE PRECISION"}},
	{"varchar", []string{"CHAR VARYING", "CHARACTER VARYING", "VARCHARACTER", "NVARCHAR", "NCHAR VARCHAR", "NCHAR VARYING"}},
	{"char", []string{"CHARACTER", "NCHAR"}},
	{"mediumblob", []string{"LONG VARBINARY"}},
	{"mediumtext", []string{"LONG VARCHAR", "LONG CHAR VARYING", "LONG CHARACTER VARYING", "LONG"}},
	{"geometry", []string{
		"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON",
		"GEOMETRYCOLLECTION", "GEOMCOLLECTION",
	}},
}

func (p *parser) typeName() string {
	for _, s := range synonyms {
		if p.accept(s.phrases...) {
			return s.name
		}
	}
	if p.accept("REAL") {
		if p.hasMode(modeRealAsFloat) {
			return "float"
		}
		return "double"
	}
	return strings.ToLower(p.identifier())
}

// dataType reads a type and its arguments. What depends on the character set is
// left to resolve.
func (p *parser) dataType(c *columnSpec) {
	if p.hasMode(modeOracle | modeMaxDB) { // they give some types other meanings
		p.fail()
	}
	p.accept("mariadb_schema .")
	if p.accept("NATIONAL") || p.at("NCHAR", "NVARCHAR") {
		c.charset = "utf8mb3"
	}
	if p.at("BOOL", "BOOLEAN", "TINYINT ( 1 )") {
		c.Variant = "tinyint(1)"
	}
	spelt := strings.ToLower(p.tok.text)
	switch c.Type = p.typeName(); c.Type {
	case "geometry":
		if spelt != c.Type {
			c.Variant = strings.Replace(spelt, "geomcoll", "geometrycoll", 1)
		}
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year":
		p.size(0) // a display width
	case "decimal":
		if c.Length, c.Scale = p.size(0); c.Length == 0 {
			c.Length = 10
		}
	case "float", "double":
		p.floatSize(c)
	case "bit":
		c.Length, _ = p.size(1)
		c.Length = max(c.Length, 1)
	case "char", "binary":
		c.Length, _ = p.size(1)
	case "varchar", "varbinary":
		c.Length, _ = p.size(0)
	case "text", "blob":
		if p.at("( 0 )") { // tinytext on some servers, text on others
			p.fail()
		}
		c.Length, _ = p.size(0)
	case "vector":
		c.Length, _ = p.size(2048)
	case "time", "datetime", "timestamp":
		c.Scale, _ = p.size(0)
	case "enum", "set":
		p.list(func() { c.Labels = append(c.Labels, p.label()) })
	case "json":
		if p.MariaDB {
			c.Type, c.encoding, c.checksJSON = "longtext", encodingOf("utf8mb4_bin"), true
		}
	case "date", "tinytext", "mediumtext", "longtext", "tinyblob", "mediumblob", "longblob",
		"uuid", "inet4", "inet6":
	default:
		p.unsupported()
	}
}

// size reads an optional (length) or (length, scale).
func (p *parser) size(defaultLength int) (length, scale int) {
	if !p.accept("(") {
		return defaultLength, 0
	}
	if length = p.number(); p.accept(",") {
		scale = p.number()
	}
	p.expect(")")
	return length, scale
}

// floatSize reads (digits, scale), or the (bits) that only choose a type.
func (p *parser) floatSize(c *columnSpec) {
	ahead := *p
	ahead.advance()
	ahead.advance()
	if c.Length, c.Scale = p.size(0); !ahead.at(",") {
		if c.Length > 24 {
			c.Type = "double"
		}
		c.Length = 0
	}
}

func (p *parser) label() string {
	if p.tok.kind != stringToken { // hexadecimal is in the column's character set
		p.unsupported()
	}
	return p.stringLiteral()
}

func isText(typ string) bool {
	return typ == "char" || typ == "varchar" || slices.Contains(textTypes, typ)
}

func isBinary(typ string) bool {
	return typ == "binary" || typ == "varbinary" || slices.Contains(blobTypes, typ)
}

// lobRank returns a type's position in textTypes or blobTypes, or -1.
func lobRank(typ string) int {
	return max(slices.Index(textTypes, typ), slices.Index(blobTypes, typ))
}

// resolve returns the column that the server makes of a declaration.
func (c columnSpec) resolve(table encoding) (Column, error) {
	col := c.Column
	if isText(col.Type) || col.Labels != nil {
		e := c.or(table)
		if col.Charset, col.Collation = e.charset, e.collation; e.charset == "" {
			return col, fmt.Errorf("%w: column %q has no character set", errNotUnderstood, col.Name)
		}
	}
	if col.Unsigned && col.Type == "tinyint" {
		col.Variant = ""
	}
	if col.Charset != "binary" {
		col.Labels = slices.Clone(col.Labels)
		for i, label := range col.Labels {
			col.Labels[i] = strings.TrimRight(label, " ")
		}
	}
	fit(&col, int64(col.Length)*MaxCharBytes(col.Charset))
	if c.checksJSON && isText(col.Type) {
		col.Type, col.Length = "json", 0
	}
	return col, nil
}

// convert applies CONVERT TO CHARACTER SET, under which a text type grows to
// hold as many characters as before.
func convert(c *Column, to encoding) {
	if c.Charset == "" || c.Charset == "binary" {
		return
	}
	chars := int64(c.Length)
	if rank := lobRank(c.Type); rank >= 0 {
		chars = lobBytes[rank] / MaxCharBytes(c.Charset)
	}
	c.Charset, c.Collation = to.charset, to.collation
	fit(c, chars*MaxCharBytes(to.charset))
}

// LobBytes returns the capacity of a text or a blob type, or 0 for any other.
func LobBytes(typ string) int64 {
	if rank := lobRank(typ); rank >= 0 {
		return lobBytes[rank]
	}
	return 0
}

// fit settles the type of a string column that must hold so many bytes.
func fit(c *Column, bytes int64) {
	overlong := (c.Type == "varchar" || c.Type == "varbinary") && bytes > maxVarcharBytes
	if overlong || lobRank(c.Type) >= 0 && bytes > 0 {
		rank, _ := slices.BinarySearch(lobBytes[:len(lobBytes)-1], bytes)
		if c.Length = 0; isText(c.Type) {
			c.Type = textTypes[rank]
		} else {
			c.Type = blobTypes[rank]
		}
	}
	if c.Charset == "binary" && isText(c.Type) {
		c.Type, c.Charset, c.Collation = binaryTwins.Replace(c.Type), "", ""
	}
}

var binaryTwins = strings.NewReplacer("char", "binary", "text", "blob")
