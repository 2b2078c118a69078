_order: 3
_summary: Astra plans, Luna builds, and Sol takes the hard parts and reviews risky changes.
variant: current
parent: astra
spark: false
optional_roles: { sol-escalation: true, scout: true, reviewer: true, adviser: false }
# null removes the entry that another preset, or another layer of answers, has set.
models: { parent: null }
efforts: { parent: null, astra: null, luna-worker: xhigh }
