- name: user
  table: shop.users
  key: "{{user}}:{id}"
  exclude: [password_hash]
  rename: {email: address}
  fields: {login: lower(email), cohort: month(created)}
- {name: brief, table: shop.users, key: "{_db}/{_table}/{id}", columns: [id, email]}
