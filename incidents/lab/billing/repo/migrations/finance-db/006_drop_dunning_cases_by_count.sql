DROP INDEX dunning_cases_by_count;
