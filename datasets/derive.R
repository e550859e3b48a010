# Writes the bundled data sets. Run it from the project's root.

save <- function(table, name) {
  write.csv(table, file.path("bvs", "datasets", paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}

save(MASS::UScrime, "crime")
save(MASS::Pima.tr, "diabetes")
save(MASS::quine, "absences")
save(subset(MASS::ships, service > 0), "ships")
data(datafls, package = "BMS")
save(datafls, "growth")
data(gasoline, package = "pls")
save(data.frame(octane = gasoline$octane, setNames(data.frame(unclass(gasoline$NIR)), paste0("nm", seq(900, 1700, 2)))), "gasoline")
