# What a server's R session may be forbidden, although its administrator's shell is not.

# The binary takes a home that it may not use for a missing one, or for one without the session.
check_home_is_writable <- function(home, done) {
  if (done$status == 0 || !dir.exists(home)) return(invisible())
  # A full disk is `busy`, and may pass.
  if (identical(from_json(done$stdout)$error$code, "busy")) return(invisible())
  # file.access() knows only the file's mode, and nothing of AppArmor.
  trial <- tempfile("trial", home)
  on.exit(unlink(trial))
  if (!file.create(trial, showWarnings = FALSE)) {
    refuse("not_allowed", with_confinement("the server's R session may not write in the home"))
  }
}

with_confinement <- function(message, label = security_label()) {
  # A container engine's own profile allows all that weft does.
  confined <- grepl(" \\((enforce|kill)\\)$", label) && !grepl("^(docker|containers)-default", label)
  if (!confined) return(message)
  paste0(message, "; AppArmor's profile ", label, " confines the session, and must allow the binary and the home")
}

# Such as "r-base (enforce)", or "" where the system has none.
security_label <- function() {
  lines <- tryCatch(suppressWarnings(readLines("/proc/self/attr/current")), error = function(cause) NULL)
  c(lines, "")[1]
}
