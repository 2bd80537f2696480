// A text as the ids of its characters.
import * as pb from "pullback";

/** A text's alphabet, and its ids with the last tenth held out. */
export class Corpus {
  readonly alphabet: string[];
  readonly context: number;
  readonly training: pb.Tensor;
  readonly validation: pb.Tensor;

  constructor(text: string, context: number) {
    this.alphabet = [...new Set(text)].sort();
    this.context = context;
    const ids = pb.tensor(this.encode(text));
    const cut = Math.floor(0.9 * ids.size);
    if (ids.size - cut <= context)
      throw new Error(`The text has ${ids.size} characters, and needs over ${10 * (context + 1)}.`);
    [this.training, this.validation] = ids.split([cut], 0);
  }

  encode(text: string): Int32Array {
    const ids = new Map(this.alphabet.map((character, id) => [character, id]));
    return Int32Array.from(text, (character) => {
      const id = ids.get(character);
      if (id === undefined) throw new Error(`The text has no ${JSON.stringify(character)}.`);
      return id;
    });
  }

  /** `count` random places at which a window of one part of the text may start. */
  starts(part: pb.Tensor, count: number): pb.Tensor {
    return pb.randint(0, part.size - this.context, [count, 1]);
  }

  /** The windows from these places on, and the characters that follow each of theirs. */
  windows(part: pb.Tensor, starts: pb.Tensor): [ids: pb.Tensor, targets: pb.Tensor] {
    const places = starts.add(pb.arange(this.context));
    return [part.take(places), part.take(places.add(1))];
  }
}
