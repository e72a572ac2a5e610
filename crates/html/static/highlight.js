// Colours the static site's source when a page is opened, so that writing the site needs neither time nor grammars.
// It knows only comments, strings, numbers, keywords and calls, and uses the classes of the server's highlighter.

/** @typedef {{ extensions: string, comments: RegExp[], strings: RegExp[], keywords: string }} Language */

const MAX_CHARACTERS = 512 * 1024;
const MAX_LINE_CHARACTERS = 1000;

const SLASHES = [/\/\/.*/, /\/\*[^]*?(?:\*\/|$)/];
const HASH = /(?<![$?])#.*/;
const DOUBLE = /"(?:[^"\\\n]|\\[^])*"/;
const DOUBLE_OVER_LINES = /"(?:[^"\\]|\\[^])*"/;
const SINGLE = /'(?:[^'\\\n]|\\[^])*'/;
/** Where a quote may also begin a lifetime or separate digits. */
const CHARACTER = /'(?:[^'\\\n]|\\.[^'\n]{0,8})'/;
const TRIPLE = /"""[^]*?(?:"""|$)/;
const NUMBER = /\d\w*(?:\.\d\w*)?/;
const WORD = /[\p{L}_$][\p{L}\p{N}_$]*/u;

const LITERALS = new Set("true false null nil nullptr NULL None True False undefined".split(" "));
const CONTROL = "if else for while return break continue";
const C_CONTROL = `${CONTROL} do switch case default try catch throw new class enum const static`;
const OBJECTS = "abstract final finally interface private protected public this";

/** @type {Language[]} */
const LANGUAGES = [
  {
    extensions: "c h cc cpp cxx c++ hh hpp hxx inl ipp cu cuh m mm d",
    comments: SLASHES,
    strings: [DOUBLE, CHARACTER, /(?<=#include )<.*?>/],
    keywords: `${C_CONTROL} auto bool char constexpr define delete double endif explicit extern float friend goto ifdef
      ifndef include inline int long namespace noexcept operator override pragma private protected public short signed
      sizeof struct template this typedef typename union unsigned using virtual void volatile`,
  },
  {
    extensions: "java cs kt kts scala groovy dart swift",
    comments: SLASHES,
    strings: [TRIPLE, DOUBLE, SINGLE],
    keywords: `${C_CONTROL} ${OBJECTS} as async await bool boolean char def double extends float foreach fun func guard
      implements import in instanceof int internal is let long namespace object override package readonly sealed struct
      super throws using val var void when`,
  },
  {
    extensions: "js jsx mjs cjs ts tsx mts cts vue svelte",
    comments: SLASHES,
    strings: [DOUBLE, SINGLE, /`(?:[^`\\]|\\[^])*`/, /(?<=[=(,:] ?)\/(?:[^/\\\n]|\\.)+\/[a-z]*/],
    keywords: `${C_CONTROL} ${OBJECTS} as async await delete export extends from function implements import in
      instanceof let of readonly super typeof var void yield`,
  },
  {
    extensions: "go",
    comments: SLASHES,
    strings: [DOUBLE, CHARACTER, /`[^`]*`/],
    keywords: `${CONTROL} case chan const default defer fallthrough func go goto import interface map package range
      select struct switch type var`,
  },
  {
    extensions: "rs",
    comments: SLASHES,
    strings: [/r(?<hashes>#*)"[^]*?(?:"\k<hashes>|$)/, DOUBLE_OVER_LINES, CHARACTER],
    keywords: `${CONTROL} as async await const crate dyn enum extern fn impl in let loop match mod move mut pub ref self
      static struct super trait type unsafe use where`,
  },
  {
    extensions: "php",
    comments: [...SLASHES, /#(?!\[).*/],
    strings: [DOUBLE_OVER_LINES, SINGLE],
    keywords: `${C_CONTROL} ${OBJECTS} as echo elseif extends fn foreach function implements match namespace trait use`,
  },
  {
    extensions: "py pyi pyx",
    comments: [HASH],
    strings: [TRIPLE, /'''[^]*?(?:'''|$)/, DOUBLE, SINGLE],
    keywords: `${CONTROL} and as assert async await class def del elif except finally from global import in is lambda
      nonlocal not or pass raise try with yield`,
  },
  {
    extensions: "rb rake cr ex exs",
    comments: [HASH],
    strings: [TRIPLE, DOUBLE, SINGLE],
    keywords: `${CONTROL} and begin case class def defmodule defp do elsif end ensure in module next not or rescue self
      then unless until when yield`,
  },
  {
    extensions: "sh bash",
    comments: [/(?<!\S)#.*/],
    strings: [DOUBLE, SINGLE],
    keywords: `${CONTROL} case do done elif esac export fi function in local then until`,
  },
  {
    extensions: "lua",
    comments: [/--\[\[[^]*?(?:\]\]|$)/, /--.*/],
    strings: [DOUBLE, SINGLE],
    keywords: `${CONTROL} and do elseif end function in local not or repeat then until`,
  },
];

/**
 * The runs of a text that have a colour, in order.
 * @param {string} text
 * @param {Language} language
 * @returns {{ start: number, end: number, kind: string }[]}
 */
function tokens(text, { comments, strings, keywords }) {
  const kinds = Object.entries({ com: comments, str: strings, lit: [NUMBER], word: [WORD] });
  const groups = kinds.map(([kind, patterns]) => `(?<${kind}>${patterns.map(({ source }) => source).join("|")})`);
  const reserved = new Set(keywords.split(/\s+/));
  return Array.from(text.matchAll(new RegExp(groups.join("|"), "gu"))).flatMap((found) => {
    const [start, end] = [found.index, found.index + found[0].length];
    let kind = kinds.find(([name]) => found.groups?.[name])?.[0];
    if (kind === "word") {
      const isCall = text[end] === "(";
      if (reserved.has(found[0]) && text[start - 1] !== ".") kind = "kw";
      else if (LITERALS.has(found[0])) kind = "lit";
      else if (/^[A-Z].*[a-z]/.test(found[0])) kind = "ty";
      else kind = isCall ? "fn" : undefined;
    }
    return kind ? [{ start, end, kind }] : [];
  });
}

/** @param {Language} language */
function highlight(language) {
  const cells = Array.from(document.querySelectorAll("#listing code"));
  const short = cells.filter((cell) => (cell.textContent ?? "").length <= MAX_LINE_CHARACTERS);
  const text = short.map((cell) => cell.textContent).join("");
  if (text.length > MAX_CHARACTERS) return;
  const found = tokens(text, language);
  let [at, next] = [0, 0];
  for (const cell of short) {
    const lineEnd = at + (cell.textContent ?? "").length;
    /** @type {(Node | string)[]} */
    const pieces = [];
    for (let token = found[next]; token && token.start < lineEnd; token = found[++next]) {
      const [start, end] = [Math.max(at, token.start), Math.min(lineEnd, token.end)];
      const span = Object.assign(document.createElement("span"), { className: token.kind });
      span.textContent = text.slice(start, end);
      pieces.push(text.slice(at, start), span);
      at = end;
      // It goes on in the next line.
      if (token.end > lineEnd) break;
    }
    if (pieces.length > 0) cell.replaceChildren(...pieces, text.slice(at, lineEnd));
    at = lineEnd;
  }
}

const extension = document.querySelector("h1")?.textContent?.split(".").at(-1)?.toLowerCase() ?? "";
const known = LANGUAGES.find(({ extensions }) => extensions.split(" ").includes(extension));
if (known) highlight(known);
