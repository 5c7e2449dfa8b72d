\name{weft_glm}
\alias{weft_glm}
\alias{weft_coxph}
\alias{weft_model}
\title{Fit a Regression Across Sites}
\description{
\code{weft_glm} runs the study of one regression and returns its fit, and \code{weft_coxph} does so for a Cox model.
\code{weft_model} only writes that study, for \code{\link{weft_rehearse}},
\code{\link{weft_plan}}, \code{\link{weft_approve}} or \code{\link{weft_run}}.
}
\usage{
weft_glm(formula, family = NULL, charter, sites, \dots, among = NULL,
         out = NULL, max_bytes = NULL, progress = interactive(),
         analyst = NULL)
weft_coxph(formula, charter, sites, \dots)
weft_model(formula, family = NULL, breaks = NULL, bounds = NULL, where = NULL,
           population = NULL, epsilon = NULL, require_overlap = NULL,
           sites = NULL, subset = NULL, robust = NULL, weights = NULL,
           cluster = NULL, correlation = NULL, impute = NULL)
}
\arguments{
\item{formula}{A formula in the charter's columns.}
\item{family}{\code{"linear"}, \code{"logistic"}, \code{"poisson"}, \code{"negative_binomial"},
  \code{"ordinal"}, \code{"multinomial"}, \code{"cox"} or \code{"hazard"}; or \code{gaussian},
  \code{binomial} or \code{poisson} with its default link. For a \code{Surv} outcome the default is \code{"cox"},
  or \code{"hazard"} with \code{breaks}. Otherwise it is \code{"linear"}.}
\item{charter, out, max_bytes, progress, analyst}{As in \code{\link{weft_run}}.}
\item{sites}{In \code{weft_glm} and \code{weft_coxph}, the way to each site, as in \code{\link{weft_run}}. In \code{weft_model}, the study's
  field: the names of the sites that take part, pay and sign. They include the compute pair, and default to all.}
\item{among}{The \code{sites} of \code{weft_model}.}
\item{\dots}{Arguments of \code{weft_model}, and for \code{weft_coxph} also those of \code{weft_glm}.}
\item{breaks}{For a hazard, the ends of the intervals in which the baseline is constant.}
\item{bounds}{A named list of bounds that are tighter than the charter's.}
\item{where}{The study's filters: a one-sided formula such as \code{~ age >= 18 & !is.na(stage)}, or a list of such
  formulas and of filters such as \code{list(column = "stage", missing = TRUE)}, \code{list(any = list(\dots))} and
  \code{list(not = \dots)}.}
\item{subset}{One more filter, as a bare condition such as \code{age >= 18}.}
\item{robust}{\code{TRUE} for sandwich errors, in a linear model or one of counts.}
\item{weights}{A column's name; or a propensity model, as a formula such as \code{drug ~ age + sex} or as
  \code{list(propensity = drug ~ age + sex, estimand = "att", trim = 10)}.}
\item{cluster, correlation}{The name of a column of clusters, and \code{"exchangeable"} for estimating equations with
  that correlation. For random intercepts, put \code{(1 | hospital)} in the formula.}
\item{impute}{The name of a term whose missing values are imputed, or \code{list(term = "bmi", from = list("smoker"))}.}
\item{population, epsilon, require_overlap}{The study's fields of these names.}
}
\details{
A formula has R's operators, \code{I()}, \code{log} and other arithmetic, conditions, \code{factor}, \code{relevel},
\code{cut}, \code{ns} with \code{knots}, \code{poly} with \code{raw = TRUE}, \code{strata},
\code{cluster} and \code{offset}. Follow-up is
\code{Surv(time, event)} or \code{Surv(entry, time, event)}. \code{since(end, start, censor)} is the days between two
dates at any sites, and \code{within(end, start, days, censor)} is whether the end came within so many. The binary reads
all of these, so neither survival nor splines need be attached. Unlike those of \code{\link{cut}}, bins are
\eqn{[a, b)} and the last is closed. \code{.}, removing the intercept, and whatever depends on the data, such as
\code{ns(x, df = 3)}, are refused.

R evaluates, in the formula's environment, the arguments that can only be constants: breaks, knots, a degree, levels, a
reference, the days of \code{within}, and the right side of \code{\%in\%} in a condition. Any other name is a column.
For a value there, write \code{.(x)} as in \code{\link{bquote}}: \code{I(age >= .(limit))}.
}
\value{\code{weft_glm} and \code{weft_coxph} return a \code{\link{weft_fit}}, and \code{weft_model} a list. Its breaks and bounds
are text, which keeps every digit.}
\examples{
demo <- weft_example()
knots <- c(60, 75)
str(weft_model(Surv(days, died) ~ chemo * sex + ns(age, knots = knots), subset = age >= 18))
fit <- weft_glm(log1p(visits) ~ chronic, "linear", demo$charter, demo$sites)
summary(fit)
anova(fit)
weft_compare(fit, list(chronic = 20), list(chronic = 5))
predict(fit, data.frame(chronic = c(5, 20)), interval = "confidence")
}
