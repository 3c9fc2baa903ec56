"""Lower bounds on the optimum: searches that find witnesses, and checkers that turn a witness into a bound."""
