# Runs `weft relay`, and does for it what only R can: call functions and DataSHIELD, and show what happens.

# Returns the body of `done`. However it ends, no command of a site is left running.
relay <- function(job, sites, max_bytes, progress, options = list(), operands = NULL) {
  options <- c(site_options(sites), options, progress = check_flag(progress, "progress"))
  options$`max-bytes` <- to_json(limit_bytes(max_bytes, sites))
  options$patience <- as_numbers(patience(), "weft.patience")
  parties <- Filter(is_party, sites)
  for (party in parties) close_party(party)
  channel <- open_channel(c("relay", job), options, operands)
  on.exit(close_channel(channel))
  bar <- if (progress) utils::txtProgressBar(style = 3, file = stderr())
  if (progress) on.exit(close(bar), add = TRUE)
  for (party in parties) introduce_party(party, channel)
  last <- follow_relay(channel, sites, bar)
  # It ends by itself now, and what a site's command has left running on purpose, as ssh may, is spared.
  channel$process$wait(stop_milliseconds)
  if (last$event == "error") stop(reported(last))
  last$body
}

# The binary takes no infinity.
patience <- function() {
  seconds <- getOption("weft.patience")
  if (identical(seconds, Inf)) .Machine$integer.max else seconds
}

# Returns the relay's last message.
follow_relay <- function(channel, sites, bar) {
  requests <- list()
  repeat {
    news <- receive_message(channel)
    if (news$event %in% c("done", "error")) return(news)
    switch(news$event,
      request = requests[[news$site]] <- news$body,
      party = update_party(sites[[news$site]], news),
      progress = utils::setTxtProgressBar(bar, news$done / max(1, news$total)),
      stderr = message(news$text, appendLF = FALSE),
      waiting = message(news$text),
      recovery = message(news$text)
    )
    if (news$event == "request" && length(requests) == news$batch) {
      call_sites(channel, sites[names(requests)], requests)
      requests <- list()
    }
  }
}

call_sites <- function(channel, sites, requests) {
  connections <- Filter(is_connection, sites)
  if (length(connections) > 0) {
    Map(deliver, list(channel), names(connections), datashield_exchange(connections, requests))
  }
  for (site in setdiff(names(sites), names(connections))) {
    deliver(channel, site, tryCatch(sites[[site]](requests[[site]]), error = identity))
  }
}

# `reply` is text, or the error that came instead.
deliver <- function(channel, site, reply) {
  if (inherits(reply, "weft_error")) reply <- error_response(reply$code, conditionMessage(reply))
  if (is_string(reply)) return(send_message(channel, "response", as_bytes(reply), site = site))
  why <- if (inherits(reply, "error")) toString(conditionMessage(reply)) else "a site must return one JSON string"
  send_message(channel, "lost", as_bytes(why), site = site)
}
