// Command demo shows Tailrace keeping a Redis equal to a small shop in MySQL.
// It starts both servers itself, and removes them when it ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	binary := flag.String("tailrace", "bin/tailrace", "`path` of the program to show")
	playing := flag.Bool("play", false, "skip the tour, and stay running with a SQL prompt")
	searching := flag.Bool("search", false, "follow the tour with product search, on OpenSearch")
	pause := flag.Duration("pause", 1500*time.Millisecond, "time to read each step, on a terminal")
	flag.Parse()

	show := tour
	if *playing {
		show = play(os.Stdin)
	} else if *searching {
		show = tourWithSearch
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, newScreen(os.Stdout, *pause), show)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// run opens the shop, hands it to show, and cleans up.
func run(ctx context.Context, binary string, out *screen, show func(context.Context, *shop) error) error {
	s := &shop{screen: out}
	defer s.close()
	if err := s.open(ctx, binary); err != nil {
		return err
	}
	return show(ctx, s)
}
