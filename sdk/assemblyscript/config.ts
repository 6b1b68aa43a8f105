import { Json } from "./json";

/** A key of the policy's "with" value, whatever its type. */
export class Key {
  readonly schema: Json = Json.object();
  isRequired: bool = false;
  /** The policy's value, from the start of a call. */
  given: Json | null = null;

  constructor(readonly name: string) {}
}

/**
 * A typed key of the policy's "with" value. Sluice checks the policy against its
 * limits. T is bool, i32, f64, string or an array of one of those; for an array,
 * the limits restrict each element.
 */
export class Setting<T> {
  private element: Json;

  constructor(private key: Key, private fallback: T, description: string) {
    key.schema.set("description", Json.of(description)).set("default", Json.of(fallback));
    this.element = describeType<T>(key.schema);
  }

  /** The policy's value, or else the default. */
  get value(): T {
    const given = assert(this.key.given, "a setting has a value only while its gate runs");
    return given.isNull ? this.fallback : convert<T>(given);
  }

  /** Makes the policy give the key. */
  required(): Setting<T> {
    this.key.isRequired = true;
    return this;
  }

  min(least: f64): Setting<T> {
    this.element.set("minimum", Json.of(least));
    return this;
  }

  max(greatest: f64): Setting<T> {
    this.element.set("maximum", Json.of(greatest));
    return this;
  }

  oneOf(words: string[]): Setting<T> {
    this.element.set("enum", Json.of(words));
    return this;
  }
}

/** Writes T into schema, and returns the part that describes one element. */
function describeType<T>(schema: Json): Json {
  if (isArray<T>()) {
    const items = Json.object();
    schema.set("type", Json.of("array")).set("items", items);
    return describeType<valueof<T>>(items);
  } else if (isBoolean<T>()) {
    return schema.set("type", Json.of("boolean"));
  } else if (isString<T>()) {
    return schema.set("type", Json.of("string"));
  } else if (isFloat<T>()) {
    return schema.set("type", Json.of("number"));
  } else if (isInteger<T>() && isSigned<T>() && sizeof<T>() == 4) {
    return schema.set("type", Json.of("integer")).set("minimum", Json.of(i32.MIN_VALUE)).set("maximum", Json.of(i32.MAX_VALUE));
  } else {
    ERROR("a setting is a bool, i32, f64, string or an array of one of those");
    return schema;
  }
}

function convert<T>(json: Json): T {
  if (isArray<T>()) {
    const items = json.items;
    const values = instantiate<T>();
    for (let i = 0; i < items.length; i++) values.push(convert<valueof<T>>(items[i]));
    return values;
  } else if (isBoolean<T>()) {
    return <T>json.bool;
  } else if (isString<T>()) {
    return <T>json.text;
  } else {
    return <T>json.number;
  }
}

/** Returns the JSON Schema of a "with" value that has just these keys. */
export function configSchema(keys: Key[]): Json {
  const properties = Json.object();
  for (let i = 0; i < keys.length; i++) properties.set(keys[i].name, keys[i].schema);
  const required = keys.filter((key) => key.isRequired).map<string>((key) => key.name);
  return Json.object()
    .set("type", Json.of("object"))
    .set("properties", properties)
    .set("required", Json.of(required))
    .set("additionalProperties", Json.of(false));
}
