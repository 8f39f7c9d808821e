"""Rules, MPC, forecasts, saved policies, and scoring against the bound."""
