package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The names by which host and guest find each other.
const (
	describeExport = "describe"
	callExport     = "call"
	hostImport     = "sluice_call"
	loadImport     = "sluice_load"
	storeImport    = "sluice_store"
	refuelImport   = "refuel"

	kernelModule = "extism:host/env"
	hostModule   = "extism:host/user"
	meterModule  = "sluice:meter" // which only [prepare] may import
)

// wasiImports are all there, with no files or sockets behind them.
const wasiImports = `args_get args_sizes_get environ_get environ_sizes_get clock_res_get clock_time_get
		fd_advise fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights
		fd_filestat_get fd_filestat_set_size fd_filestat_set_times fd_pread fd_prestat_get
		fd_prestat_dir_name fd_pwrite fd_read fd_readdir fd_renumber fd_seek fd_sync fd_tell fd_write
		path_create_directory path_filestat_get path_filestat_set_times path_link path_open
		path_readlink path_remove_directory path_rename path_symlink path_unlink_file
		poll_oneoff proc_exit proc_raise sched_yield random_get
		sock_accept sock_recv sock_send sock_shutdown`

func checkImport(module, name string, isFunction bool) error {
	var offered bool
	switch module {
	case hostModule:
		offered = name == hostImport || name == loadImport || name == storeImport
	case kernelModule:
		offered = slices.ContainsFunc(kernelFunctions, func(f kernelFunction) bool { return f.name == name })
	case "wasi_snapshot_preview1":
		offered = slices.Contains(strings.Fields(wasiImports), name)
	case "gojs":
		return errors.New("was built for a browser: build it with GOOS=wasip1, not GOOS=js")
	}
	if !isFunction || !offered {
		return fmt.Errorf("imports %.80q from %.80q, which the sandbox does not provide", name, module)
	}
	return nil
}

func checkExports(functions []string) error {
	for _, name := range []string{describeExport, callExport} {
		if !slices.Contains(functions, name) {
			return fmt.Errorf("does not export the function %q, so it is not a Sluice plugin", name)
		}
	}
	// A Go program has this export, and its other exports work only while
	// main is running.
	if slices.Contains(functions, "_start") && !slices.Contains(functions, "_initialize") && !slices.Contains(functions, "__wasm_call_ctors") {
		return errors.New(`is a command, not a library: it exports "_start", which is never run (in Go, build with -buildmode=c-shared)`)
	}
	return nil
}
