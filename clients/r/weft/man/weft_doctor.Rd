\name{weft_doctor}
\alias{weft_doctor}
\title{Check a Home or the Connections}
\description{
Checks a site's home, or the connection to each site of a charter, and says what to mend. It spends nothing and starts
no session.
}
\usage{
weft_doctor(home = NULL, charter = NULL, sites = NULL)
}
\arguments{
\item{home}{The folder of a home to check.}
\item{charter, sites}{In place of \code{home}, as in \code{\link{weft_run}}.}
}
\value{
A list. \code{findings} is a data frame with \code{site}, \code{check}, \code{status}, \code{message} and \code{mend}.
A status is \code{"ok"}, \code{"warning"} or \code{"problem"}, and \code{healthy} is whether there is no problem.
}
\examples{
demo <- weft_example()
weft_doctor(demo$sites[[1]])$findings
weft_doctor(charter = demo$charter, sites = demo$sites)$healthy
}
