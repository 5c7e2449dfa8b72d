\name{weft_run}
\alias{weft_run}
\alias{weft_plan}
\alias{weft_command}
\title{Plan and Run a Study}
\description{
\code{weft_plan} shows the noise and the cost to expect, and needs no data and no site. \code{weft_run} relays a study
between the sites, and verifies that all of them signed a release of that study.
}
\usage{
weft_plan(charter, study, max_bytes = NULL, patients = NULL, error = NULL,
          home = NULL, data = NULL, assume = NULL, dates = NULL)
weft_run(charter, study, sites, out = NULL, max_bytes = NULL,
         progress = interactive(), analyst = NULL)
weft_command(command)
}
\arguments{
\item{charter, study}{The path of a TOML or JSON file, or a \link[=weft-package]{list}. \code{weft_plan} also takes a
  program.}
\item{sites}{A list that names each site of the study once. One that the study's own \code{sites} leave out need not be
  in it, and is never called.}
\item{out}{Where to save the release. It replaces only an empty file or a release, and nothing in a home.}
\item{max_bytes}{The most JSON that a site sends or receives in a round. The default is 4 MiB. With a DataSHIELD site
  the default, and the most, is 512 KiB.}
\item{patients}{The number of patients to expect errors for. The default is the most there can be.}
\item{data, assume, dates}{As in \code{\link{weft_rehearse}}. They bear on regressions that are fitted in steps.}
\item{error}{A term and its 95\% margin, such as \code{c(n = 10)}, to plan with the least epsilon that reaches it.}
\item{home}{For a program with \link[=weft_kept]{kept} inputs, the folder of any site that has them.}
\item{progress}{Whether to show a progress bar.}
\item{analyst}{Your own home, from \code{\link{weft_init}}, whose key signs if the charter has analysts. The default is
  \env{WEFT_ANALYST}, else \env{WEFT_HOME}, else the binary's default home.}
\item{command}{What starts the site's \code{weft step --stream}: one string for the shell, or a program and its
  arguments, which no shell sees. It has no terminal, so ssh must not need to ask for a password.}
}
\details{
A site is the path of a home on this machine, a \code{weft_command}, a DataSHIELD connection, or a function from a
request to its response, each one JSON string. Sites work side by side, except that R calls functions one at a time.
The binary runs homes and commands itself, so their envelopes never pass through R. What a command prints on stderr is
shown at once, as a message.

A call that is lost or damaged is tried six times; an error in a site's function counts as lost. A site that has
answered is tried for five minutes more, and a turn may take ten. The environment variables \env{WEFT_RETRY_FOR} and
\env{WEFT_TURN_LIMIT} set those, in seconds. R can't break off a function that hangs. After a longer outage or an
interrupt, the same call goes on where it stopped.

After \code{busy}, a
lost session or a stall, up to three new sessions are started. A study is never charged twice. A site with another
charter is refused before anything is charged.
}
\value{
\code{weft_plan} returns a list, with \code{bytes}, \code{rounds} and \code{relay_seconds}, the time over a relay of
100 ms a round and 1 MB/s. For a study it has a data frame in \code{margins}, with a \code{note} where a
margin is \code{NA}. \code{weft_run} returns a
\code{\link{weft_report}}. \code{weft_command} returns a site.
}
\examples{
demo <- weft_example()
study <- list(statistics = list(list(type = "table", columns = "plan")))
weft_plan(demo$charter, study)$margins
report <- weft_run(demo$charter, study, demo$sites)
report
summary(report)
plot(report)
}
