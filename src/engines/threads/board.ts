// The shared words through which a job is handed out. Indices count int32s; words that different threads write are
// a whole line apart.

/** Two cache lines, since x86 fetches them in pairs. */
export const LINE = 32;
/** The most threads that a ticket can count. */
export const MOST_THREADS = 256;
/** The low bits of a ticket and of a claim word. The high bits of both are the number of the job. */
export const LOW_BITS = MOST_THREADS - 1;

/** The job's number, and how many workers may take part. Storing it starts the job. */
export const TICKET = 0;
/** What the engine says about the job, as doubles. It shares the ticket's cache line, so it arrives with it. */
export const JOB = 2;
/** How many doubles that is. */
export const JOB_NUMBERS = 7;
/** The blocks that have not been reported done. */
export const PENDING = LINE;
/** Set while the caller sleeps on `PENDING`. */
export const CALLER_SLEEPS = LINE + 1;
/** How many workers sleep on `TICKET`. */
export const SLEEPERS = 2 * LINE;
/** How many threads are wanted. The workers beyond them sleep on this word. */
export const WANTED = 2 * LINE + 1;
/** Set by the first worker to fail in a job. */
export const FAILED = 2 * LINE + 2;
/** The message of that failure: a character in each word, up to a zero. */
export const MESSAGE = 3 * LINE;
/** The most characters in that message. */
export const LONGEST_MESSAGE = 8 * LINE - 1;

/**
 * A line for each thread's share of the blocks. It starts with the claim word: the job's number and how many portions
 * are left. Portions halve in size, and the last is `GRAIN` blocks long.
 */
export const SHARES = MESSAGE + LONGEST_MESSAGE + 1;
/** Within a share's line: its first block. */
export const START = 1;
/** Within a share's line: the block after its last. */
export const END = 2;
/** Within a share's line: the length of its last portion. */
export const GRAIN = 3;
/** Within a share's line: set while the worker of that number may be running blocks. */
export const BUSY = LINE / 2;

/** The size of the whole board. */
export const BOARD_BYTES = 4 * (SHARES + MOST_THREADS * LINE);
