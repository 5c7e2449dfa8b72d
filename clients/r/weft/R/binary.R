# Finds the binary, and checks it before it is used.

needed_versions <- c(envelope_version = 1, release_format = 2)
needed_commands <- c(
  "init", "adopt", "load", "status", "approve", "policy", "pause", "resume", "cancel", "log", "audit", "export",
  "backup", "restore", "plan", "verify", "report", "step", "psi", "triples", "compute", "relay", "party", "save",
  "formula", "terms", "predict", "kept", "forget", "rehearse", "concepts", "extract", "doctor", "anchor"
)
checked <- new.env()

weft_binary <- function() {
  path <- Sys.getenv("WEFT_BINARY")
  if (!nzchar(path)) path <- file.path(system.file(package = "weft"), "bin", binary_name())
  if (!utils::file_test("-f", path)) {
    refuse("bad_binary", "there is no binary at ", path, "; install a build of the package for this platform")
  }
  path <- file.path(normalizePath(dirname(path)), basename(path))
  stamp <- list(path, file.info(path)[c("size", "mtime", "ctime")])
  if (!identical(checked$stamp, stamp)) {
    check_manifest(path)
    check_capabilities(path)
    checked$stamp <- stamp
  }
  path
}

binary_name <- function(system = Sys.info()[["sysname"]], machine = R.version$arch) {
  machine <- switch(machine, x86_64 = "amd64", aarch64 = "arm64", machine)
  paste0("weft-", getNamespaceVersion("weft"), "-", tolower(system), "-", machine, if (system == "Windows") ".exe")
}

check_manifest <- function(path) {
  manifest <- file.path(dirname(path), "SHA256SUMS")
  if (!file.exists(manifest)) refuse("bad_binary", "there is no SHA256SUMS beside ", path)
  lines <- readLines(manifest, warn = FALSE)
  listed <- tolower(substr(lines[substring(lines, 67) == basename(path)], 1, 64))
  if (length(listed) == 0) refuse("bad_binary", manifest, " does not list ", basename(path))
  actual <- digest::digest(file = path, algo = "sha256")
  if (any(listed != actual)) {
    refuse("bad_binary", path, " does not match its SHA256SUMS: its SHA-256 is ", actual, "; install it again")
  }
}

check_capabilities <- function(path) {
  found <- tryCatch(
    as.list(from_json(run_to_end(c(path, "capabilities"))$stdout)),
    error = function(cause) refuse("bad_binary", path, " did not give its capabilities: ", conditionMessage(cause))
  )
  for (name in names(needed_versions)) {
    if (!isTRUE(found[[name]] == needed_versions[[name]])) {
      refuse("bad_binary", "this package needs ", name, " ", needed_versions[[name]], ", which ", path, " lacks")
    }
  }
  lacking <- setdiff(needed_commands, unlist(found[["commands"]]))
  if (length(lacking) > 0) refuse("bad_binary", path, " lacks the commands ", toString(lacking))
}
