# Model families, slugs and efforts. A variant names a generation.

generations:
  newest:
    astra: gpt-6.2-astra
    sol: gpt-6.2-sol
    terra: gpt-6.1-terra
    luna: gpt-6-luna
    spark: &spark gpt-5.3-codex-spark
  preserved:
    astra: gpt-6-astra
    sol: gpt-5.6-sol
    terra: gpt-5.6-terra
    luna: gpt-5.6-luna
    spark: *spark

# What `codex debug models --bundled` lists in Codex 0.177.4. It has retired Spark.
catalog:
  gpt-6.3-astra: [low, medium, high, xhigh, max, ultra, persistent]
  gpt-6.2-astra: &to-ultra [low, medium, high, xhigh, max, ultra]
  gpt-6.2-sol: *to-ultra
  gpt-6.1-sol: *to-ultra
  gpt-6.1-terra: *to-ultra
  gpt-6-astra: *to-ultra
  gpt-6-sol: *to-ultra
  gpt-6-luna: &to-max [low, medium, high, xhigh, max]
  gpt-5.6-sol: *to-ultra
  gpt-5.6-terra: *to-ultra
  gpt-5.6-luna: *to-max
  gpt-5.5: [low, medium, high, xhigh]

# The models that Codex itself tells its users to leave, and for which.
successors:
  gpt-5.6-sol: gpt-6-sol
  gpt-5.6-terra: gpt-6-sol
  gpt-5.6-luna: gpt-6-luna
  gpt-5.5: gpt-6-sol
