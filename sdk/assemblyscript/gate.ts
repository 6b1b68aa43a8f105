import { configSchema, Key, Setting } from "./config";
import { Json } from "./json";

/** What Sluice knows of a gate. gate.ts exports one as `gate`, beside its function `evaluate`. */
export class Gate {
  private summary: string = "";
  private release: string = "0.0.0";
  private capabilities: string[] = [];
  private keys: Key[] = [];
  private rules: Json = Json.object();

  constructor(readonly name: string) {}

  /** Says in a sentence what the gate does. */
  description(text: string): Gate {
    this.summary = text;
    return this;
  }

  version(text: string): Gate {
    this.release = text;
    return this;
  }

  /** Requests a Capability, which an operator must then grant. */
  needs(capability: string): Gate {
    this.capabilities.push(capability);
    return this;
  }

  /** Says what a rule id of the gate's findings means. */
  rule(id: string, meaning: string): Gate {
    this.rules.set(id, Json.of(meaning));
    return this;
  }

  /** Declares a key of the policy's "with" value. Any other key is refused. */
  setting<T>(name: string, fallback: T, description: string): Setting<T> {
    const key = new Key(name);
    this.keys.push(key);
    return new Setting<T>(key, fallback, description);
  }

  /** The gate's entry in the manifest. For the SDK's own use. */
  manifest(): Json {
    return Json.object()
      .set("name", Json.of(this.name))
      .set("kind", Json.of("gate"))
      .set("version", Json.of(this.release))
      .set("description", Json.of(this.summary))
      .set("capabilities", Json.of(this.capabilities))
      .set("rules", this.rules)
      .set("config_schema", configSchema(this.keys));
  }

  /** Gives the settings their values. For the SDK's own use. */
  configure(config: Json): void {
    for (let i = 0; i < this.keys.length; i++) this.keys[i].given = config.get(this.keys[i].name);
  }
}
