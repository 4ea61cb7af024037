package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	diff "github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/client"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// forumRules has every shape of a cache.
var forumRules = []string{
	`name: bodies, as: field, key: "bodies:{topic}", field: "{id}", value: "{body}"`,
	`name: tags, as: set, key: "{{tags}}:{tag}", member: "{id}", where: hidden == 0`,
	`name: board, as: zset, key: board, score: points`,
	`name: latest, as: list, key: "latest:{topic}", order_by: at desc, limit: 3, columns: [id, body], where: hidden == 0`,
	`name: tagged, as: list, key: "tagged:{tag}", order_by: "at, id", limit: 4, value: "{id}"`,
	`name: newest, as: list, key: newest, order_by: id desc, limit: 5, columns: [id], embed: {in: {one: $db.topics, on: {id: topic}, columns: [title]}}`,
	`name: post, key: "post:{id}", value: "{body}", on_delete: {tombstone: 1h}`,
	`name: version, as: version, key: "version:{topic}"`,
	`name: page, as: invalidate, key: "page:{topic}", again_after: 0s`,
	`name: bodies-seen, as: bloom, key: seen, member: "{body}", capacity: 10000`,
	`name: log, as: stream, key: log, columns: [id, body]`,
}

const forumTopics, forumPosts = 12, 150

// forum is a shop with posts in topics, and what its cache should hold, worked out with none of Tailrace's code.
type forum struct {
	*shop
	cache  redis.UniversalClient
	random *rand.Rand
}

type post struct {
	id, topic, at    int
	tag, body, title string
	points           string
	hidden           bool
}

func newForum(s *shop, cache redis.UniversalClient, sink string) *forum {
	f := &forum{s, cache, rand.New(rand.NewPCG(uint64(numberFromEnv(s.t, "TAILRACE_SEED", 1)), 0))}
	f.exec("CREATE TABLE topics (id INT PRIMARY KEY, title VARCHAR(20) NOT NULL DEFAULT 't')",
		`CREATE TABLE posts (id INT PRIMARY KEY, topic INT NOT NULL, tag VARCHAR(9), points INT, hidden TINYINT NOT NULL, body VARCHAR(40) NOT NULL,
			at INT NOT NULL, KEY (topic, at), KEY (tag, at), FOREIGN KEY (topic) REFERENCES topics (id) ON DELETE CASCADE)`)
	for topic := range forumTopics {
		f.exec(fmt.Sprintf("INSERT INTO topics (id) VALUES (%d)", topic))
	}
	f.write(forumPosts)
	var rules []string
	for _, rule := range forumRules {
		rules = append(rules, rule+", table: $db.posts, sink: cache")
	}
	f.sinks = "  cache: " + sink + "\n"
	f.rules(rules...)
	f.catchUp()
	return f
}

// statement is a random change. The tags a and A are one to MySQL, and two to a cache.
func (f *forum) statement() string {
	n := f.random.IntN
	id, tag, body := n(forumPosts), []string{"'a'", "'A'", "'b'", "'c d'", "NULL"}[n(5)], fmt.Sprintf("'b%d'", n(1e9))
	points := []string{fmt.Sprint(n(99) - 9), "NULL"}[n(9)/8]
	update := func(set string, value any) string {
		return fmt.Sprintf("UPDATE IGNORE posts SET %s = %v WHERE id = %d", set, value, id)
	}
	insert := fmt.Sprintf("REPLACE INTO posts VALUES (%d, %d, %s, %s, %d, %s, %d)", id, n(forumTopics), tag, points, n(4)/3, body, n(20))
	return []string{
		insert, insert, insert, insert, insert, fmt.Sprint("DELETE FROM posts WHERE id = ", id),
		update("topic", n(forumTopics)), update("tag", tag), update("points", points), update("hidden", n(2)), update("body", body),
		update("at", n(20)), update("id", n(forumPosts)), fmt.Sprintf("UPDATE topics SET title = %s WHERE id = %d", body, n(forumTopics)),
	}[n(14)]
}

func (f *forum) write(statements int) {
	for range statements {
		f.exec(f.statement())
	}
}

// underWrites runs work while rows change.
func (f *forum) underWrites(work func()) {
	ctx, stop := context.WithCancel(f.t.Context())
	conn := servertest.Connect(f.t, f.mysql)
	f.must(conn.UseDB(f.db))
	var writer sync.WaitGroup
	writer.Go(func() {
		for ctx.Err() == nil {
			if _, err := conn.Execute(f.statement()); err != nil {
				f.t.Error(err)
				return
			}
		}
	})
	defer writer.Wait()
	defer stop()
	work()
}

func (f *forum) posts() (all []post) {
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	for _, r := range servertest.Rows(f.t, f.root, "SELECT p.id, topic, at, tag, body, title, points, hidden FROM posts p JOIN topics t ON t.id = topic ORDER BY p.id") {
		all = append(all, post{number(r[0]), number(r[1]), number(r[2]), r[3], r[4], r[5], r[6], r[7] == "1"})
	}
	return all
}

// step makes some changes, and checks all shapes afterwards.
func (f *forum) step(what string, change func()) {
	f.t.Helper()
	ctx, before, tokens := f.t.Context(), f.posts(), map[int]string{}
	for topic := range forumTopics {
		f.must(f.cache.Set(ctx, fmt.Sprint("page:", topic), "old", 0).Err())
		tokens[topic] = f.cache.Get(ctx, fmt.Sprint("version:", topic)).Val()
	}
	change()
	f.Wait()
	posts := f.posts()
	if d := diff.Diff(expectedOf(posts), f.held()); d != "" {
		f.t.Fatalf("after %s, the cache holds (-want +got):\n%s", what, d)
	}
	for topic := range forumTopics {
		in := func(all []post) (some []post) {
			for _, p := range all {
				if p.title = ""; p.topic == topic {
					some = append(some, p)
				}
			}
			return some
		}
		page, token := f.cache.Get(ctx, fmt.Sprint("page:", topic)).Val(), f.cache.Get(ctx, fmt.Sprint("version:", topic)).Val()
		if !slices.Equal(in(before), in(posts)) && (page != "" || token != "" && token == tokens[topic]) || in(posts) != nil && token == "" {
			f.t.Fatalf("after %s, topic %d has the page %q, and the version %q after %q", what, topic, page, token, tokens[topic])
		}
	}
	f.checkFilter(what, posts)
}

func (f *forum) checkFilter(what string, posts []post) {
	f.t.Helper()
	filter := client.NewFilter(f.cache, "seen")
	has := func(member string) bool {
		maybe, err := filter.MayHold(f.t.Context(), member)
		f.must(err)
		return maybe
	}
	if i := slices.IndexFunc(posts, func(p post) bool { return !has(p.body) }); i >= 0 {
		f.t.Fatalf("after %s, the filter denies %s", what, posts[i].body)
	}
	if has("never") && has("written") && has("at all") {
		f.t.Fatalf("after %s, the filter says maybe to anything", what)
	}
}

func expectedOf(posts []post) map[string][]string {
	want := map[string][]string{}
	add := func(key string, limit int, item string) {
		if limit == 0 || len(want[key]) < limit {
			want[key] = append(want[key], item)
		}
	}
	for _, p := range posts {
		add(fmt.Sprint("bodies:", p.topic), 0, fmt.Sprint(p.id, "=", p.body))
		add(fmt.Sprint("post:", p.id), 0, p.body)
		add("log", 0, fmt.Sprintf(`{"id":%d,"body":%q}`, p.id, p.body))
		if p.tag != servertest.Null && !p.hidden {
			add("{tags}:"+p.tag, 0, fmt.Sprint(p.id))
		}
		if p.points != servertest.Null {
			add("board", 0, fmt.Sprint(p.id, "=", p.points))
		}
	}
	for _, items := range want {
		slices.Sort(items)
	}
	for _, p := range slices.Backward(posts) {
		add("newest", 5, fmt.Sprintf(`{"id":%d,"in":{"title":%q}}`, p.id, p.title))
	}
	posts = slices.SortedStableFunc(slices.Values(posts), func(a, b post) int { return cmp.Compare(a.at, b.at) })
	for i, p := range posts {
		if p.tag != servertest.Null {
			add("tagged:"+p.tag, 4, fmt.Sprint(p.id))
		}
		if p = posts[len(posts)-1-i]; !p.hidden {
			add(fmt.Sprint("latest:", p.topic), 3, fmt.Sprintf(`{"id":%d,"body":%q}`, p.id, p.body))
		}
	}
	return want
}

func (f *forum) keys() (keys []string) {
	cluster, ok := f.cache.(*redis.ClusterClient)
	if !ok {
		return f.cache.Keys(f.t.Context(), "*").Val()
	}
	var mu sync.Mutex
	f.must(cluster.ForEachMaster(f.t.Context(), func(ctx context.Context, master *redis.Client) error {
		some, err := master.Keys(ctx, "*").Result()
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, some...)
		return err
	}))
	return keys
}

// held is like expectedOf. It leaves out tombstones, and the keys that step checks by itself.
func (f *forum) held() map[string][]string {
	ctx, held := f.t.Context(), map[string][]string{}
	for _, key := range f.keys() {
		var items []string
		switch kind, _, _ := strings.Cut(key, ":"); kind {
		case "tailrace", "page", "version", "seen":
		case "latest", "tagged", "newest":
			held[key] = f.cache.LRange(ctx, key, 0, -1).Val()
		case "bodies":
			for field, value := range f.cache.HGetAll(ctx, key).Val() {
				items = append(items, field+"="+value)
			}
		case "{tags}":
			items = f.cache.SMembers(ctx, key).Val()
		case "board":
			for _, z := range f.cache.ZRangeWithScores(ctx, key, 0, -1).Val() {
				items = append(items, fmt.Sprint(z.Member, "=", z.Score))
			}
		case "log":
			items = f.foldLog()
		default:
			if value := f.cache.Get(ctx, key).Val(); value != "null" {
				items = []string{value}
			}
		}
		if slices.Sort(items); items != nil {
			held[key] = items
		}
	}
	return held
}

// foldLog returns the rows that a reader of the stream would have.
func (f *forum) foldLog() []string {
	rows, unmentioned := map[string]map[string]json.RawMessage{}, map[string]bool{}
	for _, entry := range f.cache.XRange(f.t.Context(), "log", "-", "+").Val() {
		var event struct {
			Op, Key       string
			Before, After map[string]json.RawMessage
		}
		f.must(json.Unmarshal([]byte(entry.Values["event"].(string)), &event))
		switch was := string(event.Before["id"]); event.Op {
		case "truncate":
			clear(rows)
		case "resync":
			for id := range rows {
				unmentioned[id] = true
			}
		case "resynced":
			maps.DeleteFunc(rows, func(id string, _ map[string]json.RawMessage) bool { return unmentioned[id] })
			clear(unmentioned)
		default:
			row := map[string]json.RawMessage{}
			maps.Copy(row, rows[was])
			maps.Copy(row, event.After)
			if delete(rows, was); event.After != nil {
				rows[event.Key], unmentioned[event.Key] = row, false
			}
		}
	}
	var texts []string
	for _, row := range rows {
		texts = append(texts, fmt.Sprintf(`{"id":%s,"body":%s}`, row["id"], row["body"]))
	}
	return texts
}
