select * from {{ ref('leaks') }}
