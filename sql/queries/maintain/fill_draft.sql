copy from database {old} to {new};  -- noqa: PRS

checkpoint {new};

detach {new};
