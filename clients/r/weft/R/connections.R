# The analyst's calls to DataSHIELD servers.

max_call_bytes <- 640 * 1024
# The rest of a call is for its other fields and its escapes.
max_inbox_bytes <- 512 * 1024
# Opal sends the whole call back at each poll, so the rests grow.
first_poll_seconds <- 0.02
last_poll_seconds <- 2
# Opal logs each of these, so they are rare.
keep_alive_seconds <- 60

# DSI's functions. It is installed wherever there is a connection.
dsi <- function() loadNamespace("DSI")

step_call <- function(request, site) {
  encoded <- encode_request(request)
  if (nchar(encoded) + 32 > max_call_bytes) refuse("too_large", "a DataSHIELD call has at most 640 KiB", site = site)
  call("weft_step_ds", encoded)
}

is_connection <- function(site) isS4(site) && inherits(site, "DSConnection")

limit_bytes <- function(max_bytes, sites = list()) {
  served <- any(vapply(sites, is_connection, NA))
  if (is.null(max_bytes)) return(if (served) max_inbox_bytes else 4 * 2^20)
  if (!is.numeric(max_bytes) || !isTRUE(max_bytes > 0)) refuse("bad_request", "`max_bytes` must be one number")
  if (served && max_bytes > max_inbox_bytes) refuse("too_large", "over DataSHIELD `max_bytes` is at most 512 KiB")
  max_bytes
}

# Calls all servers at once. Gives for each its reply, or the error that came instead.
# DSI::datashield.aggregate() would catch a driver's error itself, and so lose the cause.
datashield_exchange <- function(connections, requests) {
  calls <- Map(step_call, requests[names(connections)], names(connections))
  outcomes <- Map(start_call, connections, calls)
  rest <- first_poll_seconds
  idle <- 0
  repeat {
    outcomes <- lapply(outcomes, poll_call)
    running <- vapply(outcomes, is_running, NA)
    if (!any(running)) return(outcomes)
    if (idle >= keep_alive_seconds) {
      for (connection in connections[!running]) try_driver(dsi()$dsKeepAlive(connection))
      idle <- 0
    }
    Sys.sleep(rest)
    idle <- idle + rest
    rest <- min(1.5 * rest, last_poll_seconds)
  }
}

start_call <- function(connection, call) {
  try_driver({
    result <- dsi()$dsAggregate(connection, call, async = isTRUE(dsi()$dsIsAsync(connection)$aggregate))
    structure(list(result = result), class = "weft_running_call")
  })
}

is_running <- function(outcome) inherits(outcome, "weft_running_call")

poll_call <- function(outcome) {
  if (!is_running(outcome)) return(outcome)
  try_driver(if (dsi()$dsIsCompleted(outcome$result)) dsi()$dsFetch(outcome$result) else outcome)
}
