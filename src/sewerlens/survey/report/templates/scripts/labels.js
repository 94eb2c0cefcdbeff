// The labels that a reviewer may choose, and what each one's code takes.
const spelling = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, "").replace(/(...)s$/, "$1");
const choices = report.labels.map((choice) => ({ ...choice, spellings: choice.names.map(spelling) }));
const newChoice = (label) => ({ label, title: spoken(label), code: null, pacp: null, kind: "defect", colour: "#ffffff" });
const choiceOf = (label) => choices.find((choice) => choice.label === label) ?? newChoice(label);
const offered = choices.filter((choice) => choice.kind !== "unusual");

// Best first: a label's own name, a synonym, then names that start with the text or hold it.
function matchingChoices(text) {
  const typed = spelling(text);
  const closeness = ({ spellings, code, standard }) =>
    [
      spellings[0] === typed,
      spellings.includes(typed),
      spellings[0].startsWith(typed),
      spellings.some((name) => name.startsWith(typed)),
      [code, standard].some((letters) => letters && spelling(letters).startsWith(typed)),
      spellings.some((name) => name.includes(typed)),
    ].indexOf(true);
  return offered
    .map((choice) => ({ choice, closeness: closeness(choice), synonym: choice.names.find((name) => spelling(name).includes(typed)) }))
    .filter((match) => match.closeness >= 0)
    .sort((first, second) => first.closeness - second.closeness)
    .map((match) => ({ ...match, isExact: match.closeness <= 1 }));
}

// A user's own code says nothing of characterisations, so the label's standard code does.
const standardOf = ({ code, label }) => report.codes[code] ?? report.codes[choiceOf(label ?? "").standard];

// An open joint is BAJ A without anybody saying so.
function impliedBy({ label, code }) {
  const choice = choiceOf(label ?? "");
  return (code ?? choice.code) === choice.code ? choice.implied : null;
}

function detailsTaken(observation) {
  const standard = standardOf(observation);
  const allows = (letters) => !letters || [...letters].includes(observation.char_1 ?? impliedBy(observation));
  const meanings = (letters) => (Object.keys(letters ?? {}).length ? letters : null);
  const quantity = (name) => standard?.[name].find((candidate) => allows(candidate.char_1)) ?? null;
  return {
    char_1: meanings(standard?.char_1),
    char_2: allows(standard?.char_2_after) ? meanings(standard?.char_2) : null,
    quantity_1: quantity("quantity_1"),
    quantity_2: quantity("quantity_2"),
  };
}

// The changes that give an observation this label. Details of another code would mean something else.
function relabelling(observation, choice) {
  const isOther = choice.label !== observation.label;
  const keepsDetails = standardOf(observation) === report.codes[choice.standard] && !(isOther && choice.implied);
  const cleared = keepsDetails ? {} : { char_1: null, char_2: null, quantity_1: null, quantity_2: null };
  return {
    ...cleared,
    ...(isOther && { code: null, pacp: null }),
    ...(choice.sets_code && { code: choice.code }),
    label: choice.label,
  };
}
