DROP INDEX grants_by_plan;
