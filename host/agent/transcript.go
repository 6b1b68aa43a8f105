package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/sdk/abi"
)

// Archives returns where the agents of this process's user keep their sessions, by their adapters' word.
func (s Service) Archives(ctx context.Context) (archives []extract.Archive, _ error) {
	offer, err := s.Policies.Offer(ctx, abi.KindAdapter)
	if err != nil {
		return nil, err
	}
	for _, p := range offer.Plugins {
		if slices.ContainsFunc(archives, func(a extract.Archive) bool { return a.Agent == p.Name }) { // an added one has replaced it
			continue
		}
		adapter := Adapter{p, offer}
		folders, err := adapter.transcriptFolders(ctx)
		if err != nil {
			return nil, err
		}
		archives = append(archives, extract.Archive{Agent: p.Name, Folders: folders, Parse: adapter.readTranscript})
	}
	return archives, nil
}

func (a Adapter) transcriptFolders(ctx context.Context) ([]string, error) {
	profile, err := a.profile(ctx)
	if err != nil {
		return nil, err
	}
	var moved, atHome []string
	for _, path := range profile.Transcripts {
		if !Reaches(a.Grants, path) {
			return nil, a.Failure(fmt.Errorf("adapter %q has transcripts in %s, which no grant of %s covers", a.Name, path, abi.AgentConfig))
		}
		place, _ := abi.ParsePlace(path) // as Reaches has
		if root := os.Getenv(place.Variable()); root != "" {
			moved = append(moved, filepath.Join(root, place.Rest))
		} else if home, err := os.UserHomeDir(); err == nil && place.Root == "~" {
			atHome = append(atHome, filepath.Join(home, place.Rest))
		}
	}
	if moved != nil {
		return moved, nil
	}
	return atHome, nil
}

func (a Adapter) readTranscript(ctx context.Context, lines []string) ([]abi.Event, error) {
	if len(lines) == 0 {
		return nil, nil
	}
	parsed, err := plugin.Call[abi.Parsed](ctx, a.offer, a.Plugin, plugin.Request{Method: abi.MethodTranscript, Input: abi.Output{Lines: lines}})
	return parsed.Events, err
}

// Reaches reports whether a path lies in one of the user's places that an adapter is granted.
func Reaches(grants []abi.Capability, path string) bool {
	place, err := abi.ParsePlace(path)
	return err == nil && place.Root != "." && slices.ContainsFunc(abi.Places(grants), func(top abi.Place) bool {
		return top.Root == place.Root && (top.Rest == "" || strings.HasPrefix(place.Rest+"/", top.Rest+"/"))
	})
}
