_order: 2
_summary: Sol leads, Luna takes routine work, and Astra advises on hard decisions.
variant: current
parent: sol
spark: false
optional_roles: { sol-escalation: false, scout: true, reviewer: false, adviser: true }
# null removes the entry that another preset, or another layer of answers, has set.
models: { parent: null }
efforts: { parent: null, sol: null, luna-worker: null }
