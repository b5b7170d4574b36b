// Each account opens to its assignments and roles, and each group to its members.
function membersOf(name, id) {
  const { groups, words } = data.access;
  if (!groups[id]) return `Group ${name}, whose members are not known`;
  const summary = element("summary", "", `Group ${name} (${number(groups[id].length)})`);
  return filledOnOpening(element("details", "", summary), () => {
    const members = element("div", "");
    for (const [member, added] of groups[id]) {
      members.append(element("p", "", words[member], element("small", "", `Added ${words[added]}`)));
    }
    return members;
  });
}

function waysInto(account) {
  const { ways, words } = data.access;
  if (!ways[account]) return element("p", "empty", `This page has no room for them. Run: idwarden access --account ${account}`);
  return table("ways", ["Set or role", "Administrator", "Who", "Granted"], ways[account].map(([target, admin, who, granted, group]) =>
    [words[target], admin === null ? "not read" : admin ? "yes" : "no", group ? membersOf(words[who], group) : words[who], words[granted]]));
}

for (const details of document.querySelectorAll("details.account")) {
  filledOnOpening(details, () => waysInto(details.dataset.account));
}
