package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
)

func (a *app) reportBrief() *cobra.Command {
	var brief run.Brief
	cmd := &cobra.Command{
		Use: "brief SUMMARY --criterion TEXT", Short: "Give your brief of an issue, as its adviser", Args: arguments("SUMMARY"),
		Long: `SUMMARY, or - for stdin, says what is to be done and why. A later brief or question
replaces this one.`,
		Example: `  sluice report brief "Export orders as CSV" --criterion "GET /orders.csv has a header row" --file api/orders.go`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&brief.Criteria, "criterion", nil, "`TEXT` that must be true when it is done (repeatable)")
	flags.StringArrayVar(&brief.OutOfScope, "out-of-scope", nil, "`TEXT` that says what is not to be done (repeatable)")
	flags.StringArrayVar(&brief.Files, "file", nil, "the `PATH` of a file that is concerned (repeatable)")
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		if brief.Summary = args[0]; args[0] == "-" {
			const most = 1 << 17 // far more than a brief may have, which the host says
			text, err := io.ReadAll(io.LimitReader(a.stdin(), most))
			if err != nil {
				return err
			}
			brief.Summary = string(text)
		}
		return a.showReceipt(api.ReportBrief(ctx, client, api.Turn{Brief: brief}))
	})
	return cmd
}

// offerFlags returns the options of a question, as they will be once the flags are parsed. Each
// flag belongs to the --option, or the --child, before it.
func offerFlags(flags *pflag.FlagSet) *[]run.Offer {
	var offers []run.Offer
	ofOffer := func(set func(*run.Offer, string) error) func(string) error {
		return func(value string) error {
			if len(offers) == 0 {
				return errors.New("it belongs after an --option")
			}
			return set(&offers[len(offers)-1], value)
		}
	}
	ofChild := func(set func(*run.Child, string) error) func(string) error {
		return ofOffer(func(o *run.Offer, value string) error {
			if len(o.Children) == 0 {
				return errors.New("it belongs after a --child")
			}
			return set(&o.Children[len(o.Children)-1], value)
		})
	}
	flags.Var((*offerList)(&offers), "option", "an `ANSWER` to offer, the one that you recommend first (up to three; an adviser gives two to four)")
	flags.Func("label", "the option adds this `LABEL` to the issue, or to each child", ofOffer(func(o *run.Offer, label string) error {
		if o.Label != "" {
			return fmt.Errorf("this option has the label %q already", o.Label)
		}
		o.Label = label
		return nil
	}))
	flags.BoolFunc("close", "the option closes the issue", ofOffer(func(o *run.Offer, value string) error {
		closes, err := strconv.ParseBool(value)
		if closes {
			o.Effect = run.Close
		}
		return err
	}))
	flags.Func("child", "the option opens a new issue with this `TITLE` (repeatable)", ofOffer(func(o *run.Offer, title string) error {
		o.Children = append(o.Children, run.Child{Title: title})
		return nil
	}))
	flags.Func("body", "a paragraph of the child's `TEXT` (repeatable)", ofChild(func(c *run.Child, text string) error {
		c.Body += text + "\n\n"
		return nil
	}))
	flags.Func("after", "the child waits for the option's child `N`, counted from 1 (repeatable)", ofChild(func(c *run.Child, value string) error {
		n, err := strconv.Atoi(value)
		if c.After = append(c.After, n); err != nil {
			return errors.New("it takes a number")
		}
		return nil
	}))
	return &offers
}

// offerList is a flag that begins another offer each time that it is given.
type offerList []run.Offer

func (l *offerList) Set(answer string) error { *l = append(*l, run.Offer{Answer: answer}); return nil }
func (*offerList) String() string            { return "" }
func (*offerList) Type() string              { return "stringArray" }

// printAdvice stands for the changes and the checks, in the account of an advisory run.
func printAdvice(c *console, v run.View) {
	printHeading(c, "Advice")
	switch advice := v.Advice; {
	case v.Drawn != nil:
		c.line("It %s.", strings.TrimSuffix(v.Drawn.String(), "."))
	case advice == nil:
		c.line("None, on commit %s.", short(v.Base))
	case advice.Brief != nil:
		c.block("", advice.Brief.String())
	default:
		c.block("", advice.Question)
		printOptions(c, run.Decision{Options: advice.Options})
	}
}
