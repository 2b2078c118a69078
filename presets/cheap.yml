_order: 1
_summary: Luna does the work, and hands only the hard problems to Sol.
variant: current
parent: luna
spark: false
optional_roles: { sol-escalation: true, scout: false, reviewer: false, adviser: false }
# null removes the entry that another preset, or another layer of answers, has set.
models: { parent: null }
efforts: { parent: null, luna: null, luna-worker: null }
