# Stand-ins for Opal and Armadillo on loopback, and a driver that calls the first as DSI and DSOpal would.

secret <- "open-sesame"
no_fields <- stats::setNames(list(), character())

python <- function() {
  found <- Filter(nzchar, Sys.which(c(Sys.getenv("PYTHON"), "python3")))
  if (length(found) == 0) stop("the tests of DataSHIELD need Python")
  found[[1]]
}

server_file <- function(name) system.file("server", name, package = "weft", mustWork = TRUE)

# What the set-up script prints, after "ok: " if it succeeds.
weft_profile <- function(kind, port, ..., host = "127.0.0.1", env = c(WEFT_SERVER_TOKEN = secret)) {
  arguments <- c("-B", server_file("weft_profile"), kind, paste0("http://", host, ":", port), ...)
  done <- processx::run(python(), arguments, env = c("current", env), error_on_status = FALSE)
  paste0(if (done$status == 0) "ok: ", done$stdout, done$stderr)
}

log_settings <- function() paste(readLines(server_file("opal-log.xml")), collapse = "\n")

# As the servers read them from the package.
declared_methods <- function() {
  names <- trimws(strsplit(read.dcf(system.file("DATASHIELD", package = "weft"))[, "AggregateMethods"], ",")[[1]])
  as.list(stats::setNames(paste0("weft::", names), names))
}

opal_profile <- function(..., cluster = "weft") {
  empty <- list(aggregate = no_fields, assign = no_fields, options = no_fields)
  utils::modifyList(c(list(cluster = cluster, enabled = TRUE, restrictedAccess = FALSE), empty), list(...))
}

# Returns its port. It ends with the caller, and its R sessions with it.
local_server <- function(kind, profiles = no_fields, frame = parent.frame()) {
  state <- list(
    secret = secret, profiles = profiles, packages = list(weft = declared_methods()), max_body = max_call_bytes,
    r_servers = 1, log_settings = log_settings(), replies = 0, lost = list()
  )
  libraries <- paste(.libPaths(), collapse = .Platform$path.sep)
  process <- processx::process$new(
    python(), c("-B", testthat::test_path("stand_in"), kind, to_json(state)), stdin = "|", stdout = "|", stderr = "",
    env = c("current", R_LIBS = libraries, PATH = paste(R.home("bin"), Sys.getenv("PATH"), sep = .Platform$path.sep))
  )
  withr::defer({
    close(process$get_input_connection())
    process$wait()
  }, frame)
  while (length(port <- process$read_output_lines()) == 0) {
    if (!process$is_alive()) stop("the stand-in did not start")
    process$poll_io(1000)
  }
  as.integer(port)
}

# An Opal whose profile is set up for a home.
local_opal <- function(home, frame = parent.frame()) {
  profile <- opal_profile(aggregate = declared_methods(), options = list(weft.home = home))
  local_server("opal", list(weft = profile), frame)
}

# The body of the response.
http <- function(port, method, path, body = "") {
  socket <- socketConnection("127.0.0.1", port, blocking = TRUE, open = "r+b")
  on.exit(close(socket))
  head <- c(paste(method, path, "HTTP/1.0"), paste("X-Opal-Auth:", secret), paste("Content-Length:", nchar(body, "b")))
  writeBin(charToRaw(paste(c(head, "", body), collapse = "\r\n")), socket)
  response <- raw()
  while (length(part <- readBin(socket, "raw", 2^20)) > 0) response <- c(response, part)
  content <- response[-seq_len(grepRaw("\r\n\r\n", response, fixed = TRUE) + 3)]
  status <- rawToChar(response[10:12])
  if (status >= "300") stop("[", status, "] ", rawToChar(content), call. = FALSE)
  content
}

http_json <- function(...) from_json(rawToChar(http(...)))

# Changes these fields of a stand-in's state, and returns all of it.
server_state <- function(port, ...) http_json(port, "PUT", "/state", if (...length() > 0) to_json(list(...)) else "")

audit_log <- function(port) rawToChar(http(port, "GET", "/ws/system/log/datashield.log"))

as_connection <- function(...) asS4(structure(list(...), class = "DSConnection"))

opal_connection <- function(port) {
  session <- http_json(port, "POST", "/ws/datashield/sessions?profile=weft")$id
  as_connection(port = port, path = paste0("/ws/datashield/session/", session))
}

opal_driver <- list(
  dsIsAsync = function(connection) list(aggregate = TRUE),
  dsListMethods = function(connection, type) {
    methods <- http_json(connection$port, "GET", paste0("/ws/datashield/env/", type, "/methods?profile=weft"))
    data.frame(name = vapply(methods, `[[`, "", "name"), value = vapply(methods, function(one) one[[2]][[1]], ""))
  },
  dsAggregate = function(connection, call, async) {
    path <- paste0(connection$path, "/aggregate?async=", tolower(async))
    command <- rawToChar(http(connection$port, "POST", path, paste(deparse(call), collapse = "\n")))
    list(port = connection$port, path = paste0(connection$path, "/command/", command))
  },
  dsIsCompleted = function(result) http_json(result$port, "GET", result$path)$status != "IN_PROGRESS",
  dsFetch = function(result) {
    command <- http_json(result$port, "GET", paste0(result$path, "?wait=true"))
    if (command$status == "FAILED") stop("The command '", command$script, "' failed: ", command$error, call. = FALSE)
    unserialize(http(result$port, "GET", paste0(result$path, "/result")))
  }
)

local_binding <- function(name, value, frame = parent.frame()) {
  real <- get(name, asNamespace("weft"))
  utils::assignInNamespace(name, value, "weft")
  withr::defer(utils::assignInNamespace(name, real, "weft"), frame)
}

# DSI is not among Debian's packages, so a list of functions takes its place.
local_driver <- function(driver, frame = parent.frame()) local_binding("dsi", function() driver, frame)
