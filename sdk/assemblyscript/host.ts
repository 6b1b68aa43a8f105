// The wire between a module and Sluice, as docs/reference/abi.md describes it.

import { Json } from "./json";

@external("extism:host/env", "input_length") declare function inputLength(): u64;
@external("extism:host/env", "input_load_u64") declare function inputWord(index: u64): u64;
@external("extism:host/env", "input_load_u8") declare function inputByte(index: u64): u32;
@external("extism:host/env", "alloc") declare function allocBlock(size: u64): u64;
@external("extism:host/env", "length") declare function blockLength(handle: u64): u64;
@external("extism:host/env", "free") declare function freeBlock(handle: u64): void;
@external("extism:host/env", "load_u64") declare function loadWord(offset: u64): u64;
@external("extism:host/env", "load_u8") declare function loadByte(offset: u64): u32;
@external("extism:host/env", "store_u64") declare function storeWord(offset: u64, value: u64): void;
@external("extism:host/env", "store_u8") declare function storeByte(offset: u64, value: u32): void;
@external("extism:host/env", "output_set") declare function setOutput(handle: u64, size: u64): void;
@external("extism:host/user", "sluice_call") declare function sluiceCall(request: u64): u64;
@external("wasi_snapshot_preview1", "fd_write") declare function fdWrite(fd: u32, vectors: usize, count: u32, written: usize): u32;

const STDERR = 2;
const NEWLINE: u8 = 0x0a;

/** The file and line of the author's statement that began last. lines.mjs sets it. */
@global @lazy export let __sluiceLine: string = "";

/** Prints a line, which Sluice shows if the call fails. */
export function log(message: string): void {
  const bytes = encode(message + "\n");
  const scratch = memory.data(12, 4); // an address, a length, and the count written
  store<usize>(scratch, changetype<usize>(bytes));
  store<u32>(scratch, bytes.byteLength, 4);
  fdWrite(STDERR, scratch, 1, scratch + 8);
}

/** Fails the call. It takes the place of the compiler's abort, which throw and assert call. */
export function abortCall(message: string | null, file: string | null, line: u32, column: u32): void {
  let place = file !== null ? `${file}:${line}` : "";
  if (__sluiceLine.length > 0 && (place.startsWith("~lib/") || place.startsWith("sluice-sdk/"))) place = __sluiceLine;
  log(`${place}: ${message !== null ? message : "assertion failed"}`);
  unreachable();
}

export function readInput(): Json {
  return parse(copyIn(0, inputLength(), (at) => inputWord(at), (at) => inputByte(at)));
}

export function writeOutput(value: Json): void {
  const block = toBlock(value.toString());
  setOutput(block, blockLength(block));
}

/** Calls the host. A refusal fails the call, so a gate never judges in part. */
export function ask(method: string, params: Json): Json {
  return resultOf(method, exchange(method, params, false));
}

/** Returns every entry of a reply that comes in batches. */
export function askAll(method: string, params: Json): Json[] {
  const all: Json[] = [];
  while (true) {
    const batch = ask(method, params);
    const files = batch.get("files").items;
    for (let i = 0; i < files.length; i++) all.push(files[i]);
    if (batch.get("next").integer == 0) return all;
    params.set("from", batch.get("next"));
  }
}

/** Returns the exact bytes of the one file that params name, or null if it is missing. */
export function askBytes(method: string, params: Json): Uint8Array | null {
  const reply = exchange(method, params, true);
  const newline = reply.indexOf(NEWLINE);
  const end = newline < 0 ? reply.length : newline;
  const file = resultOf(method, reply.subarray(0, end)).get("files").items[0];
  return file.get("missing").bool ? null : reply.slice(end + 1);
}

function exchange(method: string, params: Json, raw: bool): Uint8Array {
  const request = toBlock(Json.object().set("method", Json.of(method)).set("params", params).set("raw", Json.of(raw)).toString());
  const reply = sluiceCall(request);
  const bytes = copyIn(reply, blockLength(reply), (at) => loadWord(at), (at) => loadByte(at));
  freeBlock(request);
  freeBlock(reply);
  return bytes;
}

function resultOf(method: string, bytes: Uint8Array): Json {
  const reply = parse(bytes);
  const error = reply.get("error");
  if (!error.isNull) throw new Error(`${method}: ${error.get("code").text}: ${error.get("message").text}`);
  return reply.get("result");
}

function parse(bytes: Uint8Array): Json {
  return assert(Json.parse(String.UTF8.decodeUnsafe(bytes.dataStart, bytes.length)), "the host's message is not JSON");
}

function encode(text: string): ArrayBuffer {
  return String.UTF8.encode(text, false, String.UTF8.ErrorMode.REPLACE);
}

function copyIn(start: u64, size: u64, word: (at: u64) => u64, byte: (at: u64) => u32): Uint8Array {
  const bytes = new Uint8Array(<i32>size);
  let i = 0;
  for (; i + 8 <= bytes.length; i += 8) store<u64>(bytes.dataStart + i, word(start + i));
  for (; i < bytes.length; i++) bytes[i] = byte(start + i);
  return bytes;
}

function toBlock(text: string): u64 {
  const bytes = Uint8Array.wrap(encode(text));
  const block = allocBlock(bytes.length);
  let i = 0;
  for (; i + 8 <= bytes.length; i += 8) storeWord(block + i, load<u64>(bytes.dataStart + i));
  for (; i < bytes.length; i++) storeByte(block + i, bytes[i]);
  return block;
}
