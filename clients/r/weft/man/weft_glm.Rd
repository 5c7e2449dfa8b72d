\name{weft_glm}
\alias{weft_glm}
\alias{weft_model}
\title{Fit a Regression Across Sites}
\description{
\code{weft_glm} runs the study of one regression and returns its fit. \code{weft_model} only writes that study, for
\code{\link{weft_plan}}, \code{\link{weft_approve}} or \code{\link{weft_run}}.
}
\usage{
weft_glm(formula, family = NULL, charter, sites, \dots, among = NULL,
         out = NULL, max_bytes = NULL, progress = interactive())
weft_model(formula, family = NULL, breaks = NULL, bounds = NULL, where = NULL,
           population = NULL, epsilon = NULL, require_overlap = NULL,
           sites = NULL)
}
\arguments{
\item{formula}{A formula in the charter's columns.}
\item{family}{\code{"linear"}, \code{"logistic"}, \code{"poisson"} or \code{"hazard"}; or \code{gaussian},
  \code{binomial} or \code{poisson} with its default link. The default is \code{"hazard"} for a \code{Surv} outcome,
  and otherwise \code{"linear"}.}
\item{charter, out, max_bytes, progress}{As in \code{\link{weft_run}}.}
\item{sites}{In \code{weft_glm}, the way to each site, as in \code{\link{weft_run}}. In \code{weft_model}, the study's
  field: the names of the sites that take part, pay and sign. They include the compute pair, and default to all.}
\item{among}{The \code{sites} of \code{weft_model}.}
\item{\dots}{Arguments of \code{weft_model}.}
\item{breaks}{For a hazard, the ends of the intervals in which the baseline is constant.}
\item{bounds}{A named list of bounds that are tighter than the charter's.}
\item{where, population, epsilon, require_overlap}{The study's fields of these names.}
}
\details{
Terms are joined by \code{+}. A term or an outcome is a column, \code{log(x)}, \code{log1p(x)} or
\code{cut(x, breaks)}. Unlike those of \code{\link{cut}}, bins are \eqn{[a, b)} and the last is closed. Only the breaks
are evaluated, in the formula's environment. A Poisson exposure is \code{offset(log(x))}, and a hazard's outcome is
\code{Surv(time, event)}. Interactions, \code{.}, removing the intercept and all other functions are refused.
}
\value{\code{weft_glm} returns a \code{\link{weft_fit}}, and \code{weft_model} a list. Its breaks and bounds
are text, which keeps every digit.}
\examples{
demo <- weft_example()
weft_plan(demo$charter, weft_model(cut(visits, c(0, 1, 30)) ~ chronic + plan, "logistic"))
fit <- weft_glm(log1p(visits) ~ chronic, "linear", demo$charter, demo$sites)
summary(fit)
predict(fit, data.frame(chronic = c(5, 20)))
}
