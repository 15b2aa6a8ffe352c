namespace PvsPortal
{
    using System;
    using System.ComponentModel;
    using System.Diagnostics;
    using System.IO;
    using System.Linq;
    using System.Text;
    using System.Text.RegularExpressions;
    using System.Threading;

    // A job's folder on this server, %ProgramData%\PvsPortal\<token>. A script can be killed
    // without warning, so what it is about to mount or load is recorded here first.
    public sealed class Scratch : IDisposable
    {
        const string Home = "PvsPortal", ProcessPrefix = "process-";
        const int PatienceSeconds = 120, Pause = 50;

        // O:BAG:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)
        static readonly byte[] AdministratorsOnly = Convert.FromBase64String(
            "AQAEkEgAAABYAAAAAAAAABQAAAACADQAAgAAAAADFAD/AR8AAQEAAAAAAAUSAAAAAAMYAP8B"
            + "HwABAgAAAAAABSAAAAAgAgAAAQIAAAAAAAUgAAAAIAIAAAECAAAAAAAFIAAAACACAAA=");

        public readonly string Token, Folder;
        readonly string programData, home;
        readonly FileStream presence; // held for as long as this process works on the token

        public Scratch(string programData, string token)
        {
            Surprise.Unless(
                Regex.IsMatch(token, @"^[A-Za-z0-9_-]{1,64}\z"),
                "A token is 1 to 64 letters, digits, hyphens and underscores.");
            Privileges.Enable();
            this.programData = programData;
            Token = token;
            home = Path.Combine(programData, Home);
            Folder = Path.Combine(home, token);
            using (var volume = new Volume(programData))
            {
                Surprise.At(home, "Delete that folder, and the portal will create it again.", () =>
                {
                    MakePrivateFolder(volume, "\\" + Home);
                    MakePrivateFolder(volume, "\\" + Home + "\\" + token);
                });
            }
            presence = Hold(PathOf(ProcessPrefix + Process.GetCurrentProcess().Id));
        }

        public string PathOf(string name)
        {
            return Path.Combine(Folder, name);
        }

        // An empty one, whatever an earlier try left.
        public Volume NewFolder(string name)
        {
            using (var own = new Volume(Folder))
            {
                if (Directory.Exists(PathOf(name))) Remove(own, "\\" + name);
                own.Create("\\" + name, true, null).Dispose();
            }
            return new Volume(PathOf(name));
        }

        // Whole or not at all, and on the disk before it returns.
        public void Record(string name, string text)
        {
            string draft = PathOf("draft");
            using (FileStream file = File.Create(draft))
            {
                byte[] bytes = Encoding.UTF8.GetBytes(text);
                file.Write(bytes, 0, bytes.Length);
                file.Flush(true);
            }
            Forget(name);
            File.Move(draft, PathOf(name));
        }

        // Null if there is no such record.
        public string Read(string name)
        {
            return File.Exists(PathOf(name)) ? File.ReadAllText(PathOf(name)) : null;
        }

        public void Forget(string name)
        {
            File.Delete(PathOf(name));
        }

        public string[] Records(string prefix)
        {
            return Directory.GetFiles(Folder, prefix + "*").Select(file => Path.GetFileName(file)).ToArray();
        }

        // The token of another job that has such a record, or null. Call it under the lock.
        public string OtherWith(string pattern)
        {
            return Directory.GetDirectories(home)
                .Where(folder => folder != Folder && Directory.GetFiles(folder, pattern).Any())
                .Select(folder => Path.GetFileName(folder)).FirstOrDefault();
        }

        // One for the whole server. Windows releases it when its holder dies.
        public IDisposable Lock()
        {
            return Hold(Path.Combine(home, "server.lock"));
        }

        // A process id alone proves nothing, as ids are reused. A file that is still held does.
        public void StopOrphans()
        {
            foreach (string record in Records(ProcessPrefix))
            {
                int id = int.Parse(record.Substring(ProcessPrefix.Length));
                if (id == Process.GetCurrentProcess().Id) continue;
                using (FileStream free = TryHold(PathOf(record)))
                {
                    if (free != null) continue;
                }
                Stop(id);
                Hold(PathOf(record)).Dispose();
            }
        }

        public void Remove()
        {
            Dispose();
            using (Lock())
            using (var volume = new Volume(programData)) Remove(volume, "\\" + Home + "\\" + Token);
        }

        public void Dispose()
        {
            presence.Dispose();
        }

        // Any user may create folders in ProgramData, so one that is already there is checked.
        static void MakePrivateFolder(Volume volume, string path)
        {
            try
            {
                volume.Create(path, true, AdministratorsOnly).Dispose();
            }
            catch (Surprise surprise)
            {
                if (surprise.Code != Surprise.AlreadyExists) throw;
            }
            using (Entry folder = volume.OpenExisting(path, Purpose.Inspect))
            {
                Surprise.Unless(
                    !folder.Describe().IsReparsePoint
                        && Descriptor.SameOwnerAndAccess(folder.ReadSecurity(), AdministratorsOnly),
                    "it is not private to administrators");
            }
        }

        // With backup privilege, because a self-test leaves files that lock everyone out.
        static void Remove(Volume volume, string folder)
        {
            FileState state;
            string[] names = { };
            using (Entry entry = volume.OpenExisting(folder, Purpose.Read))
            {
                state = entry.Describe();
                if (state.IsFolder && !state.IsReparsePoint) names = entry.List().Select(child => child.Key).ToArray();
            }
            foreach (string name in names) Remove(volume, folder + "\\" + name);
            volume.Delete(folder, state);
        }

        static void Stop(int id)
        {
            try
            {
                using (Process process = Process.GetProcessById(id)) process.Kill();
            }
            // It had just ended, or was ending. The caller waits for its file either way.
            catch (ArgumentException) { }
            catch (InvalidOperationException) { }
            catch (Win32Exception) { }
        }

        static FileStream Hold(string path)
        {
            var waited = Stopwatch.StartNew();
            FileStream held;
            while ((held = TryHold(path)) == null)
            {
                Surprise.Unless(
                    waited.Elapsed.TotalSeconds < PatienceSeconds,
                    "Another of the portal's scripts still holds " + path + ". Try again when it has ended.");
                Thread.Sleep(Pause);
            }
            return held;
        }

        static FileStream TryHold(string path)
        {
            try
            {
                return new FileStream(path, FileMode.OpenOrCreate, FileAccess.ReadWrite, FileShare.None);
            }
            catch (IOException)
            {
                if (File.Exists(path)) return null;
                throw;
            }
        }
    }
}
