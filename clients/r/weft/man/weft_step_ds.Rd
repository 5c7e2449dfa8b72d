\name{weft_step_ds}
\alias{weft_step_ds}
\title{The DataSHIELD Aggregate Method}
\description{
Takes one turn of a study on a DataSHIELD server. It reaches \code{weft step} and nothing else, and never creates a
home. An analyst does not call it, but gives the connections to \code{\link{weft_run}} as \code{sites}.
}
\usage{weft_step_ds(request)}
\arguments{
\item{request}{A literal string: the request's JSON, with \code{$} and two lower-case hex digits for each byte that is
  not a letter, a digit or one of \code{_.+-;:,}.}
}
\section{Server options}{
\describe{
\item{\code{weft.home}}{The site's home, on a persistent volume. Without it the answer is \code{not_allowed}.}
\item{\code{weft.caller}}{The caller's name in the site's log. The default is \code{"datashield"}.}
\item{\code{weft.age_columns}}{The columns that hold an age in years, besides any whose recipe takes \code{"age"}. The
  default is \code{"age"}.}
}
If the adopted charter is weaker than the server's \link[=weft_nfilter]{disclosure options}, the answer is
\code{not_allowed}, and nothing is debited.
}
\section{Unsafe profiles}{
Before any site is called, the client refuses a profile that has \code{c} or \code{list} as an aggregate method, or a
known reader of files, such as \code{readLines} or \code{read.csv}, as a method of either type. It also refuses
one without \code{weft_step_ds}.
}
\section{Setting up a server}{
The folder \code{system.file("server", package = "weft")} has a \file{Containerfile} for the R server, and the Python
script \file{weft_profile}, which sets up a profile on Opal or Armadillo and verifies it. Opal needs
\file{opal-log.xml} in its \file{logback.xml}, or one study can erase its audit log. An R server under AppArmor needs
\file{apparmor-rules}. The manual's page \file{datashield.md} has the steps.
}
\value{The response as one JSON string. A refusal is a response too, so that its code reaches the analyst.}
\examples{
weft_step_ds("$7b$7d")
}
