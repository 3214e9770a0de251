DROP INDEX scans_by_depot;
