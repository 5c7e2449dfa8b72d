# The demo's two sites.

weft_example <- function(folder = tempfile("weft")) {
  folder <- as_path(folder, "folder")
  if (!dir.create(folder, showWarnings = FALSE)) refuse("bad_request", "a new folder can't be made at ", folder)
  packaged <- function(name) system.file("extdata", name, package = "weft", mustWork = TRUE)
  sites <- list(clinic = file.path(folder, "clinic"), insurer = file.path(folder, "insurer"))
  text <- readLines(packaged("charter.toml"))
  for (name in names(sites)) text <- sub(paste0(toupper(name), "_KEY"), weft_init(sites[[name]], name), text)
  charter <- file.path(folder, "charter.toml")
  writeLines(text, charter)
  for (name in names(sites)) {
    suppressMessages(weft_adopt(sites[[name]], charter))
    weft_load(sites[[name]], packaged(paste0(name, ".csv")), id = "patient_id")
  }
  list(charter = charter, study = packaged("study.toml"), sites = sites)
}
