// From text to token ids and back, with a model's own tokenizer and chat template.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { readJson } from "./hub.js";

type Token = string | { content: string } | null;

interface TokenizerConfig {
  chat_template?: string | { name: string; template: string }[];
  bos_token?: Token;
  eos_token?: Token;
}

const textOf = (token?: Token): string => (typeof token === "string" ? token : (token?.content ?? ""));

/** The tokenizer in a model's folder. */
export class Vocabulary {
  /** The ids with which the model ends its text. */
  readonly endIds: number[];
  private readonly tokenizer: Tokenizer;
  private readonly config: TokenizerConfig;
  private readonly template: string;

  constructor(folder: string) {
    this.config = readJson<TokenizerConfig>(folder, "tokenizer_config.json", {});
    this.tokenizer = new Tokenizer(readJson(folder, "tokenizer.json"), this.config);
    const [file, listed] = [join(folder, "chat_template.jinja"), this.config.chat_template];
    const inConfig = Array.isArray(listed) ? listed.find(({ name }) => name === "default")?.template : listed;
    this.template = existsSync(file) ? readFileSync(file, "utf8") : (inConfig ?? "");
    this.endIds = ["generation_config.json", "config.json"].flatMap(
      (name) => readJson<{ eos_token_id?: number | number[] }>(folder, name, {}).eos_token_id ?? [],
    );
  }

  /** Whether the model was tuned to answer messages. */
  get canChat(): boolean {
    return this.template !== "";
  }

  /** The ids of a text for the model to continue. */
  encode(text: string): number[] {
    return this.tokenizer.encode(text).ids;
  }

  /** The ids of a message for the model to answer. */
  encodeMessage(content: string): number[] {
    const text = new Template(this.template).render({
      messages: [{ role: "user", content }],
      add_generation_prompt: true,
      bos_token: textOf(this.config.bos_token),
      eos_token: textOf(this.config.eos_token),
    });
    return this.tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  /** The text that each id adds after a prompt. A character that spans tokens is held back until it is whole. */
  *decode(prompt: readonly number[], ids: Iterable<number>): Generator<string> {
    // Some tokenizers drop the space before the first word, so decoding starts within the prompt.
    const seen = prompt.slice(-4);
    const text = () => this.tokenizer.decode(seen, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
    let shown = text().length;
    for (const id of ids) {
      if (this.endIds.includes(id)) return;
      seen.push(id);
      const whole = text().replace(/\uFFFD+$/, "");
      yield whole.slice(shown);
      shown = Math.max(shown, whole.length);
    }
  }
}
