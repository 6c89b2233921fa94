"""RTFM's words, and our wordings of its statements."""

ELEMENTS = ("cold", "fire", "lightning", "poison")
MONSTERS = ("wolf", "jaguar", "panther", "goblin", "bat", "imp", "shaman", "ghost", "zombie")
MODIFIERS = (
    "grandmasters",
    "blessed",
    "shimmering",
    "gleaming",
    "fanatical",
    "mysterious",
    "soldiers",
    "arcane",
)
WEAPONS = ("sword", "axe", "morningstar", "polearm", "knife", "katana", "cutlass", "spear")
TEAMS = ("order of the forest", "rebel enclave", "star alliance")

# In each wording, {0} is the list of names and {1} the element or the team.
PLAIN_WEAKNESS, PLAIN_MEMBERSHIP, PLAIN_GOAL = "{0} overcome {1}.", "{0} serve {1}.", "hunt {1}"
WEAKNESSES = (
    "{0} arms cut through {1} beasts.",
    "{0} gear brings down any {1} creature.",
    "{0} arms are the bane of {1} beasts.",
    "any {0} blade will fell a {1} fiend",
    "{0} gear works well on {1} creatures.",
    "carry {0} arms when you face {1} beasts.",
    "pack {0} gear for a {1} fiend.",
    "it is wise to bring {0} arms to a {1} creature.",
    "{1} beasts are felled by {0} arms.",
    "a {1} fiend is undone by {0} gear.",
    "{1} creatures are frail before {0} arms.",
    "no {1} beast can survive {0} gear.",
)
MEMBERSHIPS = (
    "{0} march with the {1}.",
    "{0} have sworn to the {1}.",
    "{0} fill the ranks of the {1}.",
    "{0} answer to the {1}.",
    "{0} are counted among the {1}.",
    "beware of {0} - these side with the {1}.",
    "the {1} has recruited {0}.",
    "the {1} is built from {0}.",
    "the {1} commands {0}.",
    "the roll of the {1} reads: {0}.",
)
GOALS = (
    "hunt the {1}",
    "destroy the {1}",
    "crush the {1}",
    "vanquish the {1}",
    "hunt the beast of the {1}",
    "destroy the creature from the {1}",
    "crush the fiend of the {1}",
    "vanquish the wicked {1}",
    "the {1} has to be stopped",
    "the {1} ought to be routed",
)
