# Ordinary commits to Go services.
version: 1
commits:
  - message: "wrap {{entity}} errors with context"
    file: "internal/{{entity}}/service.go"
    language: go
    diff: |
      if err != nil {
      -    return nil, err
      +    return nil, fmt.Errorf("load {{entity}} %d: %w", id, err)
      }
  - message: "test the {{entity}} {{verb}} with no {{field}}"
    file: "internal/{{entity}}/{{verb}}_test.go"
    language: go
    diff: |
      +func Test{{Verb}}Without{{Field}}(t *testing.T) {
      +    svc := newTestService(t)
      +    got, err := svc.{{Verb}}(t.Context(), {{Entity}}{ID: {{number}}})
      +    if err != nil {
      +        t.Fatal(err)
      +    }
      +    if got.{{Field}} != "" {
      +        t.Errorf("got %q, want none", got.{{Field}})
      +    }
      +}
  - message: "count {{entity}} {{verb}} calls"
    file: "internal/{{entity}}/metrics.go"
    language: go
    diff: |
      +var {{verb}}Total = promauto.NewCounter(prometheus.CounterOpts{
      +    Name: "{{entity}}_{{verb}}_total",
      +})
  - message: "use the slices package"
    file: "internal/{{entity}}/sort.go"
    language: go
    diff: |
      func byAge(all []{{Entity}}) {
      -    sort.Slice(all, func(i, j int) bool { return all[i].Age < all[j].Age })
      +    slices.SortFunc(all, func(a, b {{Entity}}) int { return cmp.Compare(a.Age, b.Age) })
      }
  - message: "preallocate the {{entity}} list"
    file: "internal/{{entity}}/list.go"
    language: go
    diff: |
      func views(all []{{Entity}}) []View {
      -    var out []View
      +    out := make([]View, 0, len(all))
  - message: "close the response body on errors too"
    file: "internal/clients/http.go"
    language: go
    diff: |
      resp, err := c.Do(req)
      if err != nil {
          return err
      }
      +defer resp.Body.Close()
      if resp.StatusCode >= 400 {
  - message: "rename the {{entity}} repository"
    file: "internal/{{entity}}/wire.go"
    language: go
    diff: |
      type Service struct {
      -    repo *Repo
      +    {{entities}} *Repository
      }
  - message: "bump testify"
    file: "go.mod"
    language: go
    diff: |
      require (
      -    github.com/stretchr/testify v1.9.0
      +    github.com/stretchr/testify v1.10.0
      )
  - message: "add the build to the log fields"
    file: "log/fields.go"
    language: go
    library: gokit/log/fields.go
    diff: |
      func base() []slog.Attr {
          return []slog.Attr{
      +        slog.String("build", buildinfo.Short()),
          }
  - message: "read {{entity}} ids in the new format"
    file: "internal/{{entity}}/id.go"
    language: go
    needed: true
    diff: |
      // Stored ids were rewritten by this release's backfill.
      func parseID(raw string) (ID, error) {
      -    return parseNumeric(raw)
      +    return parseULID(raw)
      }
