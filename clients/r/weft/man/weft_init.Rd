\name{weft_init}
\alias{weft_init}
\alias{weft_adopt}
\title{Set Up a Site}
\description{Make a site's home and key, and accept a charter that pins the key. \code{\link{weft_load}} comes next.}
\usage{
weft_init(home, name, key_command = NULL)
weft_adopt(home, charter)
}
\arguments{
\item{home}{The site's folder.}
\item{name}{The site's name in the charter.}
\item{key_command}{A line for the shell that prints the key to \link[=weft_seal]{seal} the home under.}
\item{charter}{The path of a TOML or JSON file, or a \link[=weft-package]{list}.}
}
\value{
\code{weft_init} returns the public key. \code{weft_adopt} shows what changed as a message, and returns that text
invisibly.
}
\examples{
homes <- c(clinic = tempfile(), insurer = tempfile())
pins <- Map(function(home, name) list(key = weft_init(home, name), capacity = 10),
            homes, names(homes))
charter <- list(name = "trial", ids = "integer", sites = pins,
                privacy = list(epsilon = 1, delta = 1e-6, total_epsilon = 10, total_delta = 2e-5),
                columns = list(visits = list(site = "clinic", bounds = c(0, 30))))
weft_adopt(homes[["clinic"]], charter)
weft_load(homes[["clinic"]], data.frame(id = c(100000, 7), visits = c(41, NA)), id = "id")
}
