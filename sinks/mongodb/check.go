package mongodb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/sinks"
)

const oldestVersion = 5

func (s *sink) Check(ctx context.Context, uses []sinks.Use) []config.Finding {
	var build struct {
		Version string
		Numbers []int `bson:"versionArray"`
	}
	var found map[string]collection
	var lacking []string
	err := s.use(func(db database) (err error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if found, err = db.collections(ctx); err == nil {
			lacking, err = db.lackingActions(ctx)
		}
		if err != nil {
			return err
		}
		return db.RunCommand(ctx, bson.M{"buildInfo": 1}).Decode(&build)
	})
	if err != nil {
		return []config.Finding{{Level: config.Problem, Text: err.Error()}}
	}
	findings := []config.Finding{{Level: config.Fine, Text: fmt.Sprintf("MongoDB %s at %s", build.Version, s.Place())}}
	if slices.Compare(build.Numbers, []int{oldestVersion}) < 0 {
		findings[0].Level, findings[0].Fix = config.Problem, fmt.Sprintf("upgrade to MongoDB %d.0 or later", oldestVersion)
	}
	if lacking != nil {
		findings = append(findings, config.Finding{
			Level: config.Problem, Text: fmt.Sprintf("the user lacks %v in %s", lacking, s.database), Fix: "grant it the role readWrite there",
		})
	}
	for _, use := range uses {
		for _, schema := range use.Schemas {
			for _, finding := range s.checkSchema(use, schema, found) {
				if finding.Text = "rule " + use.Target.Rule + ": " + finding.Text; !slices.Contains(findings, finding) {
					findings = append(findings, finding)
				}
			}
		}
	}
	return findings
}

// lackingActions returns those that the user may not take on any collection of the database.
func (db database) lackingActions(ctx context.Context) (lacking []string, err error) {
	var status struct {
		Info struct {
			Users      []bson.Raw `bson:"authenticatedUsers"`
			Privileges []struct {
				Resource struct{ DB string }
				Actions  []string
			} `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}
	err = db.RunCommand(ctx, bson.D{{Key: "connectionStatus", Value: 1}, {Key: "showPrivileges", Value: true}}).Decode(&status)
	if len(status.Info.Users) == 0 {
		return nil, err
	}
	lacking = []string{"find", "insert", "update", "remove"}
	for _, p := range status.Info.Privileges {
		if p.Resource.DB == "" || p.Resource.DB == db.Name() {
			lacking = slices.DeleteFunc(lacking, func(action string) bool {
				return slices.Contains(p.Actions, action) || slices.Contains(p.Actions, "anyAction")
			})
		}
	}
	return append([]string(nil), lacking...), err
}

func (s *sink) checkSchema(use sinks.Use, schema *sinks.Schema, found map[string]collection) (findings []config.Finding) {
	if name := schema.Container; name != "" {
		err := checkName(s.database, name)
		if c, exists := found[name]; exists && err == nil {
			_, form, _ := sinks.Address{Key: use.Prefix}.Document()
			err = c.unfit(strings.Count(use.Prefix, "\x00") > 1 && hasText(form))
		}
		if err != nil {
			findings = append(findings, config.Finding{Level: config.Problem, Text: err.Error()})
		}
	}
	for _, feed := range schema.Feeds {
		if feed.Target == use.Target {
			findings = append(findings, narrowFields("", feed.Layout)...)
		}
	}
	return findings
}

// narrowFields notes the columns that are finer than their BSON types.
func narrowFields(path string, layout *row.Layout) (findings []config.Finding) {
	for _, f := range layout.Fields {
		limit := ""
		switch {
		case f.Nested != nil:
			findings = append(findings, narrowFields(path+f.Name+".", f.Nested)...)
		case f.Kind == row.Decimal && f.Declared != nil && f.Declared.Length > decimalDigits:
			limit = "a Decimal128 has 34 digits"
		case (f.Kind == row.DateTime || f.Kind == row.Timestamp) && f.Scale > 3:
			limit = "a date has only milliseconds"
		}
		if limit != "" {
			findings = append(findings, config.Finding{
				Level: config.Note, Text: fmt.Sprintf("%s, so a finer value of %s is also kept whole, as text, in %[2]s%s", limit, path+f.Name, exactSuffix),
			})
		}
	}
	return findings
}
