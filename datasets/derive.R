# Writes the bundled data sets. Run it from the project's root.

save <- function(table, name) {
  write.csv(table, file.path("bvs", "datasets", paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}

save(MASS::UScrime, "crime")
save(MASS::Pima.tr, "diabetes")
save(MASS::quine, "absences")
save(subset(MASS::ships, service > 0), "ships")
