"""The reviews of many held findings, as pages for an agent."""
