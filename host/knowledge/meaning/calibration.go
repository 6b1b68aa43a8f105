package meaning

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// probes are queries, each with a note that answers it and no other. They show what similarity a model
// gives to texts that are related and to those that are not, so no threshold depends on its scale.
var probes = [][2]string{
	{"the compiler uses too much memory", "Building the generated parser takes 6 GB of memory, so compile that package by itself."},
	{"audio and video out of sync", "Sound drifts behind the picture in long recordings, because the video encoder drops frames."},
	{"robot arm overshoots its position", "The motor controller's gain is too high, and the arm swings past its target under load."},
	{"slow start of the desktop app", "The desktop client scans all plugins at launch, which delays the first window by ten seconds."},
	{"game saves get corrupted", "Quitting the game during an autosave leaves half a file. Write a copy and rename it."},
	{"Add a second temperature sensor to the greenhouse", "The thermometer's readings jump when the pump starts. Average five samples from the sensor."},
	{"why does training diverge", "The loss of the neural network becomes NaN unless training begins with a low learning rate."},
	{"bluetooth keeps disconnecting", "The headset loses its Bluetooth link whenever the radio goes to sleep."},
	{"Let teachers change a student's grade", "Decision: exam marks are final once published, and only the head teacher may correct them."},
	{"undo in the text editor", "The editor's history is lost after a paste, so the last change cannot be reverted."},
	{"route planner picks closed roads", "Map data on road works is a week old, and navigation sends drivers into blocked streets."},
	{"Support double-sided printing", "The printer driver ignores the duplex setting for landscape pages."},
	{"patient appointments overlap", "Two receptionists can book one doctor for the same slot, since appointments are not locked."},
	{"firmware update bricks the device", "If power fails while the firmware is flashed, the board no longer boots. Keep a recovery partition."},
	{"merge conflicts in translations", "Language files are sorted by key, so that two branches seldom conflict in them."},
	{"Show the chess clock to spectators", "Viewers of a chess match get each move 15 seconds late, to prevent cheating."},
}

// modelOf names all that decides a text's vector. The URL does not: the witness shows if another model is behind it.
func modelOf(e policy.Embeddings) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q %q", e.Model, e.Dimensions, e.QueryPrefix, e.DocumentPrefix, probes)))
}

// witness is sent with other texts, to show that the model is still the one that was calibrated.
func (e endpoint) witness() string { return e.document(probes[0][1]) }

// isWitness allows for the noise of batching and of hardware.
func isWitness(c store.Calibration, v vector) bool {
	return len(v) == len(c.Notes) && cosine(v.from(c.Notes), c.Witness) > 0.9
}

func (e endpoint) calibrate(ctx context.Context) (c store.Calibration, _ error) {
	texts := make([]string, 2*len(probes))
	for i, probe := range probes {
		texts[i], texts[len(probes)+i] = e.query(probe[0]), e.document(probe[1])
	}
	vectors, err := e.embedAll(ctx, texts)
	if err != nil {
		return c, err
	}
	useless := fault.Unavailable.New("the model %.80q does not tell related texts from unrelated ones", e.Model).
		WithHint(`Name a model for embeddings under "notes.embeddings" in the policy.`)
	if slices.ContainsFunc(vectors, func(v vector) bool { return v == nil || len(v) != len(vectors[0]) }) {
		return c, useless
	}
	queries, notes := vectors[:len(probes)], vectors[len(probes):]
	c.Queries, c.Notes = mean(queries), mean(notes)
	c.Witness = notes[0].from(c.Notes)
	directions := make([]store.Vector, len(notes))
	for i, n := range notes {
		directions[i] = n.from(c.Notes)
	}
	count, answered := float64(len(probes)), 0
	for i, query := range queries {
		direction, similarities := query.from(c.Queries), make([]float64, len(notes))
		for j := range notes {
			if similarities[j] = cosine(direction, directions[j]); i != j {
				c.Unrelated += similarities[j] / count / (count - 1)
			}
		}
		if c.Related += similarities[i] / count; slices.Index(similarities, slices.Max(similarities)) == i {
			answered++
		}
	}
	if answered < len(probes)/2 || c.Related <= c.Unrelated {
		return c, useless
	}
	return c, nil
}
