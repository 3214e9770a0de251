CREATE INDEX usage_rollups_by_tenant ON usage_rollups (tenant, month);
