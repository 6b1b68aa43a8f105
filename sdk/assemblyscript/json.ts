export enum JsonKind { Null, Bool, Number, Text, Array, Object }

/** A JSON value. Read as another kind, it gives that kind's zero value. */
export class Json {
  bool: bool = false;
  number: f64 = 0;
  text: string = "";
  private elements: Json[] | null = null;
  private members: Map<string, Json> | null = null;

  constructor(readonly kind: JsonKind = JsonKind.Null) {}

  /** Makes a value of a bool, a number, a string, a Json, or an array of one of those. */
  static of<T>(value: T): Json {
    if (isBoolean<T>()) {
      const json = new Json(JsonKind.Bool);
      json.bool = <bool>value;
      return json;
    } else if (isInteger<T>() || isFloat<T>()) {
      if (!isFinite(<f64>value)) throw new Error("JSON cannot hold NaN or Infinity");
      const json = new Json(JsonKind.Number);
      json.number = <f64>value;
      return json;
    } else if (isString<T>()) {
      const json = new Json(JsonKind.Text);
      json.text = <string>value;
      return json;
    } else if (isArray<T>()) {
      return Json.array(value.map<Json>((element) => Json.of(element)));
    } else {
      return <Json>value;
    }
  }

  static array(elements: Json[]): Json {
    const json = new Json(JsonKind.Array);
    json.elements = elements;
    return json;
  }

  static object(): Json {
    const json = new Json(JsonKind.Object);
    json.members = new Map<string, Json>();
    return json;
  }

  /** Reads standard JSON, or returns null if text is not that or nests more than 1,000 deep. */
  static parse(text: string): Json | null {
    return new Parser(text).document();
  }

  get isNull(): bool {
    return this.kind == JsonKind.Null;
  }

  get integer(): i32 {
    return <i32>this.number;
  }

  get items(): Json[] {
    const elements = this.elements;
    return elements ? elements : [];
  }

  get strings(): string[] {
    return this.items.map<string>((item) => item.text);
  }

  get keys(): string[] {
    const members = this.members;
    return members ? members.keys() : [];
  }

  /** Returns an object's member, or a null value if there is none. */
  get(key: string): Json {
    const members = this.members;
    return members && members.has(key) ? members.get(key) : new Json();
  }

  /** Sets a member of an object, and returns the object. */
  set(key: string, value: Json): Json {
    assert(this.members, "only a JSON object has members").set(key, value);
    return this;
  }

  toString(): string {
    const out: string[] = [];
    this.write(out);
    return out.join("");
  }

  private write(out: string[]): void {
    if (this.kind == JsonKind.Array) {
      const items = this.items;
      out.push("[");
      for (let i = 0; i < items.length; i++) {
        if (i > 0) out.push(",");
        items[i].write(out);
      }
      out.push("]");
    } else if (this.kind == JsonKind.Object) {
      const keys = this.keys;
      out.push("{");
      for (let i = 0; i < keys.length; i++) {
        if (i > 0) out.push(",");
        quote(keys[i], out);
        out.push(":");
        this.get(keys[i]).write(out);
      }
      out.push("}");
    } else if (this.kind == JsonKind.Text) {
      quote(this.text, out);
    } else if (this.kind == JsonKind.Number) {
      const digits = this.number.toString();
      out.push(digits.endsWith(".0") ? digits.slice(0, -2) : digits);
    } else {
      out.push(this.isNull ? "null" : this.bool ? "true" : "false");
    }
  }
}

const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const DIGITS = "0123456789";
const MAX_DEPTH = 1000;

function quote(text: string, out: string[]): void {
  out.push('"');
  let start = 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code < SPACE || code == QUOTE || code == BACKSLASH) {
      out.push(text.substring(start, i));
      out.push("\\u" + code.toString(16).padStart(4, "0"));
      start = i + 1;
    }
  }
  out.push(text.substring(start));
  out.push('"');
}

/** Each method returns null where the text is not JSON. */
class Parser {
  private at: i32 = 0;

  constructor(private text: string) {}

  document(): Json | null {
    const value = this.value(0);
    this.skip(" \t\r\n");
    return this.at == this.text.length ? value : null;
  }

  private value(depth: i32): Json | null {
    if (depth > MAX_DEPTH) return null;
    if (this.token('"')) {
      const text = this.string();
      return text !== null ? Json.of<string>(text) : null;
    }
    if (this.token("{")) return this.object(depth);
    if (this.token("[")) return this.array(depth);
    if (this.token("true")) return Json.of(true);
    if (this.token("false")) return Json.of(false);
    if (this.token("null")) return new Json();
    return this.number();
  }

  private object(depth: i32): Json | null {
    const object = Json.object();
    if (this.token("}")) return object;
    do {
      const key = this.token('"') ? this.string() : null;
      if (key === null || !this.token(":")) return null;
      const value = this.value(depth + 1);
      if (!value) return null;
      object.set(key, value);
    } while (this.token(","));
    return this.token("}") ? object : null;
  }

  private array(depth: i32): Json | null {
    const items: Json[] = [];
    if (this.token("]")) return Json.array(items);
    do {
      const item = this.value(depth + 1);
      if (!item) return null;
      items.push(item);
    } while (this.token(","));
    return this.token("]") ? Json.array(items) : null;
  }

  /** Reads what follows an opening quote. */
  private string(): string | null {
    const parts: string[] = [];
    let start = this.at;
    while (true) {
      const code = this.text.charCodeAt(this.at++); // -1 past the end
      if (code < SPACE) return null;
      if (code != QUOTE && code != BACKSLASH) continue;
      parts.push(this.text.substring(start, this.at - 1));
      if (code == QUOTE) return parts.join("");
      const escaped = this.escape();
      if (escaped === null) return null;
      parts.push(escaped);
      start = this.at;
    }
  }

  private escape(): string | null {
    const start = this.at;
    if (this.one('"\\/bfnrt')) return '"\\/\b\f\n\r\t'.charAt('"\\/bfnrt'.indexOf(this.text.charAt(start)));
    if (!this.one("u")) return null;
    for (let i = 0; i < 4; i++) {
      if (!this.one("0123456789abcdefABCDEF")) return null;
    }
    return String.fromCharCode(i32.parse(this.text.substring(start + 1, this.at), 16));
  }

  private number(): Json | null {
    const start = this.at;
    this.one("-");
    if (!this.one("0") && !this.skip(DIGITS)) return null;
    if (this.one(".") && !this.skip(DIGITS)) return null;
    if (this.one("eE")) {
      this.one("+-");
      if (!this.skip(DIGITS)) return null;
    }
    const number = parseFloat(this.text.substring(start, this.at));
    return isFinite(number) ? Json.of(number) : null;
  }

  /** Passes over space, and then over word if that is next. */
  private token(word: string): bool {
    this.skip(" \t\r\n");
    if (!this.text.startsWith(word, this.at)) return false;
    this.at += word.length;
    return true;
  }

  /** Passes over a run of the characters, and reports whether there was one. */
  private skip(characters: string): bool {
    const start = this.at;
    while (this.one(characters)) {}
    return this.at > start;
  }

  private one(characters: string): bool {
    const code = this.text.charCodeAt(this.at);
    for (let i = 0; i < characters.length; i++) {
      if (characters.charCodeAt(i) == code) {
        this.at++;
        return true;
      }
    }
    return false;
  }
}
