# Rscript peer.R PACKAGE FILE FAMILY: enumerate under a uniform model prior, with the g-prior (g = n) for
# Gaussian data and BIC for any other.
# Prints the version, the CPU seconds and the inclusion probabilities, one a line.
# Exits with status 3 if the package is not installed.

arguments <- commandArgs(TRUE)
package <- arguments[1]
if (!requireNamespace(package, quietly = TRUE)) quit(status = 3)
table <- read.csv(arguments[2])
family <- arguments[3]
distribution <- get(family)()
n <- nrow(table)
p <- ncol(table) - 1

# mombf has no flat intercept, so it gets the n - 1 contrasts of the rows instead.
helmert <- contr.helmert(n)
contrasts <- crossprod(helmert, scale(table)) / sqrt(colSums(helmert^2))

search <- switch(if (family == "gaussian") package else paste(package, "glm"),
  BAS = function() {
    BAS::bas.lm(y ~ ., table, prior = "g-prior", alpha = n, modelprior = BAS::uniform(),
                method = "deterministic", n.models = 2^p, burnin.iterations = 0)$probne0[-1]
  },
  BMS = function() {
    fit <- BMS::bms(table, g = "UIP", mprior = "uniform", mcmc = "enumerate", nmodel = 0, user.int = FALSE)
    coef(fit, order.by.pip = FALSE)[, "PIP"]
  },
  mombf = function() {
    mombf::modelSelection(contrasts[, 1], contrasts[, -1], center = FALSE, scale = FALSE, enumerate = TRUE,
                          priorCoef = mombf::zellnerprior(tau = n), priorVar = mombf::igprior(1e-10, 1e-10),
                          priorDelta = mombf::modelunifprior(), verbose = FALSE)$margpp
  },
  "BAS glm" = function() {
    suppressWarnings(BAS::bas.glm(y ~ ., table, family = distribution, betaprior = BAS::bic.prior(n),
                                  modelprior = BAS::uniform(), method = "deterministic", n.models = 2^p))$probne0[-1]
  },
  "mombf glm" = function() {
    mombf::modelSelection(as.numeric(table$y), cbind(1, as.matrix(table[-1])), includevars = 1, family = family,
                          center = FALSE, scale = FALSE, enumerate = TRUE, priorCoef = mombf::bicprior(),
                          priorDelta = mombf::modelunifprior(), verbose = FALSE)$margpp[-1]
  }
)
clock <- system.time(inclusion <- search())
writeLines(c(format(packageVersion(package)), clock[["user.self"]] + clock[["sys.self"]], inclusion))
