\name{weft_rotate}
\alias{weft_rotate}
\alias{weft_seal}
\title{Replace a Site's Key, and Encrypt Its Home}
\description{
After \code{weft_rotate} the peers follow the new key at their next study, and refuse a home that is restored from an
earlier backup. After \code{weft_seal} the home and its backups open only with the key that a command prints.
}
\usage{
weft_rotate(home)
weft_seal(home, command = NULL, remove = FALSE)
}
\arguments{
\item{home}{The site's folder.}
\item{command}{A line for the shell that prints a secret key of age, as from a KMS. It must hold no secret itself.}
\item{remove}{Whether to store everything unencrypted again.}
}
\value{Both show what they did as a message. \code{weft_rotate} returns the new public key invisibly.}
\examples{
home <- tempfile()
weft_init(home, "clinic")
weft_rotate(home)
}
